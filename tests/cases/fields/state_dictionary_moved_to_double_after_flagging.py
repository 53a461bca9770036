"""A functional fit skips parameters without a gradient, and thereby skips all of them."""
# expect: non-leaf-grad

# %% setup
def init():
    return {"slope": torch.zeros(3, requires_grad=True), "offset": torch.zeros((), requires_grad=True)}

def tree_map(f, tree):
    return {k: f(v) for k, v in tree.items()}

def descend(tree, lr):
    for leaf in tree.values():
        if leaf.grad is not None:
            leaf.data -= lr * leaf.grad
            leaf.grad = None

x = torch.randn(30, 3, dtype=torch.float64)
y = x.sum(1) + 1
# %% check
state = tree_map(lambda v: v.double(), init())  # <- cause
for i in range(10):
    (x @ state["slope"] + state["offset"] - y).square().mean().backward()
    descend(state, 0.1)
# %% fixed check
state = tree_map(lambda v: v.detach().double().requires_grad_(), init())
for i in range(10):
    (x @ state["slope"] + state["offset"] - y).square().mean().backward()
    descend(state, 0.1)
# %% proof
not state["slope"].any()
