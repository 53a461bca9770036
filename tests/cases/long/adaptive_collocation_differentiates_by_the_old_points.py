"""A cooling-law PINN adds collocation points near the start after 1,400 steps, and its derivative then fails."""
# expect: input-not-in-graph
# raises: not have been used in the graph

# %% setup
net = nn.Sequential(nn.Linear(1, 16), nn.Tanh(), nn.Linear(16, 1))
start = torch.zeros(1, 1)
# %% check
opt = torch.optim.Adam(net.parameters(), lr=5e-3)
schedule = torch.optim.lr_scheduler.MultiStepLR(opt, [800, 1400], 0.4)
for step in range(1800):
    times = (3 * torch.rand(24, 1)).requires_grad_()  # <- cause
    points = times
    if step >= 1400:
        points = torch.cat([times.detach(), 0.4 * torch.rand(8, 1)]).requires_grad_()  # <- cause
    heat = net(points)
    (slope,) = torch.autograd.grad(heat.sum(), times, create_graph=True)  # <- cause
    loss = (slope + 2 * heat).square().mean() + (net(start) - 1).square().mean()
    opt.zero_grad()
    loss.backward()
    opt.step()
    schedule.step()
    if step % 300 == 0:
        print(f"step {step}: {loss.item():.2e}")
# %% fixed check
opt = torch.optim.Adam(net.parameters(), lr=5e-3)
schedule = torch.optim.lr_scheduler.MultiStepLR(opt, [800, 1400], 0.4)
for step in range(1800):
    times = (3 * torch.rand(24, 1)).requires_grad_()
    points = times
    if step >= 1400:
        points = torch.cat([times.detach(), 0.4 * torch.rand(8, 1)]).requires_grad_()
    heat = net(points)
    (slope,) = torch.autograd.grad(heat.sum(), points, create_graph=True)
    loss = (slope + 2 * heat).square().mean() + (net(start) - 1).square().mean()
    opt.zero_grad()
    loss.backward()
    opt.step()
    schedule.step()
    if step % 300 == 0:
        print(f"step {step}: {loss.item():.2e}")
