"""TD(lambda) backpropagates the value itself and keeps its own decaying traces, with no optimizer."""
# expect: none
# verdict: not-learning

# %% setup
value = nn.Sequential(nn.Linear(5, 6), nn.Tanh(), nn.Linear(6, 1))
states = torch.eye(5)
# %% check
for episode in range(4):
    traces = [torch.zeros_like(p) for p in value.parameters()]
    for place in range(5):
        value.zero_grad()
        v = value(states[place])
        v.backward()
        with torch.no_grad():
            delta = (1.0 if place == 4 else 0.9 * value(states[place + 1]).item()) - v.item()
            for p, trace in zip(value.parameters(), traces):
                trace.mul_(0.7).add_(p.grad)
                p.add_(trace, alpha=0.05 * delta)
print(value(states).detach().flatten())
