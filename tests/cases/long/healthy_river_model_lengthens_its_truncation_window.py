"""Truncated BPTT starts with short windows and a learned initial state, and moves to longer windows late on."""
# expect: none

# %% setup
rain = torch.rand(62, 5, 1)
flow = torch.zeros_like(rain)
for day in range(1, 62):
    flow[day] = 0.8 * flow[day - 1] + 0.4 * rain[day]
core, gauge, initial = nn.RNN(1, 8), nn.Linear(8, 1), nn.Parameter(torch.zeros(1, 1, 8))
weights = [*core.parameters(), *gauge.parameters(), initial]
# %% check
opt = torch.optim.Adam(weights, lr=3e-3)
for epoch in range(100):
    length = 3 if epoch < 65 else 9
    state = initial.expand(1, 5, 8).contiguous()
    for wet, level in zip(rain.split(length), flow.split(length)):
        states, state = core(wet, state)
        loss = F.mse_loss(gauge(states), level)
        opt.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(weights, 1.0)
        opt.step()
        state = state.detach()
    if epoch % 25 == 24:
        print(f"epoch {epoch}: {loss.item():.5f}")
