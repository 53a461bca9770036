"""A heater controller is updated after every simulated hour; the second update fails."""
# expect: state-carried-over
# raises: backward through the graph a second time

# %% setup
controller = nn.Sequential(nn.Linear(1, 6), nn.Tanh(), nn.Linear(6, 1))
opt = torch.optim.SGD(controller.parameters(), lr=0.01)
# %% check
temperature = torch.tensor([-1.0])
for hour in range(6):
    for minute in range(4):
        temperature = 0.9 * temperature + 0.2 * controller(temperature)  # <- cause
    opt.zero_grad()
    (temperature - 0.5).square().sum().backward()
    opt.step()
# %% fixed check
temperature = torch.tensor([-1.0])
for hour in range(6):
    temperature = temperature.detach()
    for minute in range(4):
        temperature = 0.9 * temperature + 0.2 * controller(temperature)
    opt.zero_grad()
    (temperature - 0.5).square().sum().backward()
    opt.step()
