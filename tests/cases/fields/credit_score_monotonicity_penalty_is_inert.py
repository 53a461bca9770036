"""A credit score should never fall as income rises, but the penalty for that changes nothing."""
# expect: missing-create-graph

# %% setup
net, people = nn.Sequential(nn.Linear(3, 10), nn.Tanh(), nn.Linear(10, 1)), torch.randn(40, 3)

def violations(x):
    x = x.clone().requires_grad_()
    (slope,) = torch.autograd.grad(net(x).sum(), x)  # <- cause
    return F.softplus(-10 * slope[:, 0]).mean()
# %% fixed setup
net, people = nn.Sequential(nn.Linear(3, 10), nn.Tanh(), nn.Linear(10, 1)), torch.randn(40, 3)

def violations(x):
    x = x.clone().requires_grad_()
    (slope,) = torch.autograd.grad(net(x).sum(), x, create_graph=True)
    return F.softplus(-10 * slope[:, 0]).mean()
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for epoch in range(8):
    penalty = violations(people)
    opt.zero_grad()
    (F.mse_loss(net(people), people[:, :1].sin()) + penalty).backward()
    opt.step()
# %% proof
not penalty.requires_grad
