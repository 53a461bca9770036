"""MAML works with one inner step; with two, autograd says that a tensor was not used."""
# expect: input-not-in-graph
# raises: not have been used in the graph

# %% setup
theta = [(0.5 * torch.randn(s)).requires_grad_() for s in [(1, 10), (10,), (10, 1)]]

def net(x, weights=theta):
    return torch.tanh(x @ weights[0] + weights[1]) @ weights[2]

def adapt(x, y, steps):
    fast = theta
    for _ in range(steps):
        loss = F.mse_loss(net(x), y)  # <- cause
        grads = torch.autograd.grad(loss, fast, create_graph=True)  # <- cause
        fast = [w - 0.03 * g for w, g in zip(fast, grads)]  # <- cause
    return fast
# %% fixed setup
theta = [(0.5 * torch.randn(s)).requires_grad_() for s in [(1, 10), (10,), (10, 1)]]

def net(x, weights=theta):
    return torch.tanh(x @ weights[0] + weights[1]) @ weights[2]

def adapt(x, y, steps):
    fast = theta
    for _ in range(steps):
        loss = F.mse_loss(net(x, fast), y)
        grads = torch.autograd.grad(loss, fast, create_graph=True)
        fast = [w - 0.03 * g for w, g in zip(fast, grads)]
    return fast
# %% check
opt = torch.optim.Adam(theta, lr=0.01)
for task in range(5):
    x = torch.randn(16, 1)
    y = (1 + torch.rand(())) * x.sin()
    query_loss = F.mse_loss(net(x[8:], adapt(x[:8], y[:8], steps=2)), y[8:])
    opt.zero_grad()
    query_loss.backward()
    opt.step()
