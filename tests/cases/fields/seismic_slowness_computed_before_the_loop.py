"""Travel-time tomography manages one iteration."""
# expect: graph-reused
# raises: backward through the graph a second time

# %% setup
paths = torch.rand(20, 6)
arrivals = paths @ (1 / torch.linspace(2, 4, 6))
velocity = torch.full((6,), 3.0, requires_grad=True)
# %% check
opt = torch.optim.Adam([velocity], lr=0.05)
slowness = 1 / velocity  # <- cause
for it in range(8):
    opt.zero_grad()
    F.mse_loss(paths @ slowness, arrivals).backward()
    opt.step()
# %% fixed check
opt = torch.optim.Adam([velocity], lr=0.05)
for it in range(8):
    slowness = 1 / velocity
    opt.zero_grad()
    F.mse_loss(paths @ slowness, arrivals).backward()
    opt.step()
