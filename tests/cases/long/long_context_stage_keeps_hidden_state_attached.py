"""A tide forecaster trains on separate windows first, then with state carried along; the second stage raises."""
# expect: state-carried-over
# raises: backward through the graph a second time

# %% setup
clock = torch.arange(101.0)[:, None, None] + 50 * torch.rand(1, 6, 1)
tide = torch.sin(0.5 * clock) + 0.4 * torch.sin(0.13 * clock)
core, readout = nn.RNN(1, 10), nn.Linear(10, 1)
weights = [*core.parameters(), *readout.parameters()]
# %% check
opt = torch.optim.Adam(weights, lr=4e-3)
for epoch in range(70):
    stateful = epoch >= 54
    hidden = None
    for window, following in zip(tide[:-1].split(4), tide[1:].split(4)):
        states, last = core(window, hidden)  # <- cause
        loss = F.mse_loss(readout(states), following)
        opt.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(weights, 1.0)
        opt.step()
        if stateful:
            hidden = last  # <- cause
    if epoch % 10 == 0:
        print(f"epoch {epoch}: {loss.item():.4f}")
# %% fixed check
opt = torch.optim.Adam(weights, lr=4e-3)
for epoch in range(70):
    stateful = epoch >= 54
    hidden = None
    for window, following in zip(tide[:-1].split(4), tide[1:].split(4)):
        states, last = core(window, hidden)
        loss = F.mse_loss(readout(states), following)
        opt.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(weights, 1.0)
        opt.step()
        if stateful:
            hidden = last.detach()
    if epoch % 10 == 0:
        print(f"epoch {epoch}: {loss.item():.4f}")
