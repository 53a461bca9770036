"""A string's displacement fits its boundary data, but the residual of the equation never falls."""
# expect: missing-create-graph

# %% setup
def d(u, x, keep=False):
    return torch.autograd.grad(u.sum(), x, create_graph=keep, retain_graph=True)[0]  # <- cause

def residual(net, x):
    slope = d(net(x), x, keep=True)
    return d(slope, x) + torch.sin(3 * x.detach())  # <- cause

net = nn.Sequential(nn.Linear(1, 16), nn.Tanh(), nn.Linear(16, 1))
ends = torch.tensor([[0.0], [1.0]])
# %% fixed setup
def d(u, x, keep=False):
    return torch.autograd.grad(u.sum(), x, create_graph=keep, retain_graph=True)[0]

def residual(net, x):
    slope = d(net(x), x, keep=True)
    return d(slope, x, keep=True) + torch.sin(3 * x.detach())

net = nn.Sequential(nn.Linear(1, 16), nn.Tanh(), nn.Linear(16, 1))
ends = torch.tensor([[0.0], [1.0]])
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for step in range(10):
    inner = residual(net, torch.rand(20, 1, requires_grad=True)).square().mean()
    loss = net(ends).square().mean() + inner
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% proof
not inner.requires_grad
