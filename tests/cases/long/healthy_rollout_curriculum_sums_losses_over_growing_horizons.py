"""A pendulum emulator learns single steps, then longer rollouts whose losses are summed before one backward."""
# expect: none

# %% setup
states = [2 * torch.rand(260, 2) - 1]
for _ in range(6):
    angle, speed = states[-1].T
    speed = 0.98 * speed - 0.2 * angle.sin()
    states.append(torch.stack([angle + 0.2 * speed, speed], 1))
paths = torch.stack(states, 1)
change = nn.Sequential(nn.Linear(2, 12), nn.Tanh(), nn.Linear(12, 2))
# %% check
opt = torch.optim.Adam(change.parameters(), lr=2e-3)
for horizon, epochs in [(1, 140), (2, 20), (4, 12), (6, 12)]:
    for epoch in range(epochs):
        for rows in torch.randperm(260).split(32):
            state, total = paths[rows, 0], 0.0
            for ahead in range(1, horizon + 1):
                state = state + change(state)
                total += F.mse_loss(state, paths[rows, ahead])
            opt.zero_grad()
            total.backward()
            opt.step()
    print(f"horizon {horizon}: {total.item():.2e}")
