"""A controller re-plans through a frozen dynamics model at each tick, warm-starting a new optimizer from the shifted plan."""
# expect: none

# %% setup
world = nn.Sequential(nn.Linear(3, 12), nn.Tanh(), nn.Linear(12, 2)).requires_grad_(False)

def advance(state, action):
    return state + 0.2 * world(torch.cat([state, action]))
# %% check
state, warm = torch.tensor([1.0, -0.5]), torch.zeros(4, 1)
for tick in range(4):
    plan = warm.clone().requires_grad_()
    opt = torch.optim.Adam([plan], lr=0.1)
    for _ in range(4):
        imagined, cost = state, 0
        for k in range(4):
            action = plan[k]
            imagined = advance(imagined, action)
            cost += imagined.square().sum() + 0.01 * action.square().sum()
        opt.zero_grad()
        cost.backward()
        opt.step()
        plan.data.clamp_(-1, 1)
    state = advance(state, plan[0].detach())
    warm = plan.detach().roll(-1, 0)
print(state)
