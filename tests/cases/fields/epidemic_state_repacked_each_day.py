"""The contact and recovery rates of an SIR model are fitted to case counts."""
# expect: graph-detached
# raises: does not require grad

# %% setup
def simulate(beta, gamma, days=15):
    state, infected = torch.tensor([0.98, 0.02]), []
    for day in range(days):
        s, i = state
        state = torch.Tensor([s - beta * s * i, i + beta * s * i - gamma * i])  # <- cause
        infected.append(state[1])
    return torch.stack(infected)

cases = simulate(0.5, 0.1)
rates = torch.tensor([0.35, 0.15], requires_grad=True)
# %% fixed setup
def simulate(beta, gamma, days=15):
    state, infected = torch.tensor([0.98, 0.02]), []
    for day in range(days):
        s, i = state
        state = torch.stack([s - beta * s * i, i + beta * s * i - gamma * i])
        infected.append(state[1])
    return torch.stack(infected)

cases = simulate(0.5, 0.1)
rates = torch.tensor([0.35, 0.15], requires_grad=True)
# %% check
opt = torch.optim.Adam([rates], lr=0.01)
for it in range(6):
    opt.zero_grad()
    F.mse_loss(simulate(*rates), cases).backward()
    opt.step()
