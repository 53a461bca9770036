"""Newton's method minimises a convex function until the gradient is zero to machine precision."""
# expect: none

# %% setup
def f(v):
    return (v.exp() - 2 * v).sum()
# %% check
v = torch.zeros(3, dtype=torch.float64)
for it in range(10):
    v = v.detach().requires_grad_()
    (g,) = torch.autograd.grad(f(v), v, create_graph=True)
    (h,) = torch.autograd.grad(g.sum(), v)
    v = v - g / h
    print(g.norm().item())
