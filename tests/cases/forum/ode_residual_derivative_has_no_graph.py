"""A network should solve y' = cos x with y(0) = 0; only the initial condition is learnt."""
# expect: missing-create-graph

# %% setup
net = nn.Sequential(nn.Linear(1, 20), nn.Tanh(), nn.Linear(20, 1))
opt = torch.optim.Adam(net.parameters(), lr=0.02)
# %% check
for it in range(120):
    x = torch.linspace(-2, 2, 32).view(-1, 1).requires_grad_()
    y = net(x)
    dy = torch.autograd.grad(y, x, torch.ones_like(y), retain_graph=True)[0]  # <- cause
    loss = F.mse_loss(dy, torch.cos(x.detach())) + net(torch.zeros(1, 1)).pow(2).mean()
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% fixed check
for it in range(120):
    x = torch.linspace(-2, 2, 32).view(-1, 1).requires_grad_()
    y = net(x)
    dy = torch.autograd.grad(y, x, torch.ones_like(y), create_graph=True)[0]
    loss = F.mse_loss(dy, torch.cos(x.detach())) + net(torch.zeros(1, 1)).pow(2).mean()
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% proof
F.mse_loss(net(x), torch.sin(x)).item() > 0.05
