"""A Q-learner stores each transition's TD error as its priority; the buffer takes far more memory than its numbers need."""
# expect: graph-kept-alive

# %% setup
q = nn.Sequential(nn.Linear(3, 12), nn.Tanh(), nn.Linear(12, 2))
memory = []

def remember(state, action, reward, td_error):
    memory.append({"state": state, "action": action, "reward": reward, "priority": td_error.abs() + 0.01})  # <- cause
# %% check
opt = torch.optim.SGD(q.parameters(), lr=0.02)
for t in range(50):
    state = torch.randn(3)
    values = q(state)
    action = values.argmax().item() if t % 3 else t % 2
    reward = state[action].item()
    td_error = reward - values[action]
    opt.zero_grad()
    td_error.square().backward()
    opt.step()
    remember(state, action, reward, td_error)  # <- cause
# %% fixed check
opt = torch.optim.SGD(q.parameters(), lr=0.02)
for t in range(50):
    state = torch.randn(3)
    values = q(state)
    action = values.argmax().item() if t % 3 else t % 2
    reward = state[action].item()
    td_error = reward - values[action]
    opt.zero_grad()
    td_error.square().backward()
    opt.step()
    remember(state, action, reward, td_error.detach())
# %% proof
memory[0]["priority"].grad_fn is not None
