"""Power plants are dispatched by an augmented Lagrangian; the first outer round works and the second raises."""
# expect: state-carried-over
# raises: backward through the graph a second time

# %% setup
price, demand = torch.tensor([1.0, 1.6, 2.4]), 4.0
setting = torch.zeros(3, requires_grad=True)
# %% check
opt = torch.optim.Adam([setting], lr=0.05)
multiplier, rho = torch.zeros(()), 2.0
for outer in range(3):
    for inner in range(5):
        output = 3 * setting.sigmoid()
        shortfall = demand - output.sum()
        objective = (price * output**2).sum() + multiplier * shortfall + rho / 2 * shortfall**2
        opt.zero_grad()
        objective.backward()
        opt.step()
    multiplier = multiplier + rho * shortfall  # <- cause
    rho = rho * 1.5 if abs(shortfall.item()) > 0.1 else rho
# %% fixed check
opt = torch.optim.Adam([setting], lr=0.05)
multiplier, rho = torch.zeros(()), 2.0
for outer in range(3):
    for inner in range(5):
        output = 3 * setting.sigmoid()
        shortfall = demand - output.sum()
        objective = (price * output**2).sum() + multiplier * shortfall + rho / 2 * shortfall**2
        opt.zero_grad()
        objective.backward()
        opt.step()
    multiplier = multiplier + rho * shortfall.detach()
    rho = rho * 1.5 if abs(shortfall.item()) > 0.1 else rho
