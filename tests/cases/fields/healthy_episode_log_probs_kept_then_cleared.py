"""A policy gradient keeps a long episode's log-probabilities in a list, backpropagates them once and empties it."""
# expect: none

# %% setup
policy = nn.Sequential(nn.Linear(2, 8), nn.Tanh(), nn.Linear(8, 2))
policy.saved, policy.rewards = [], []
# %% check
opt = torch.optim.Adam(policy.parameters(), lr=0.01)
for episode in range(3):
    for t in range(45):
        state = torch.randn(2)
        dist = torch.distributions.Categorical(logits=policy(state))
        action = dist.sample()
        policy.saved.append(dist.log_prob(action))
        policy.rewards.append(float(action.item() == state.argmax().item()))
    rewards = torch.tensor(policy.rewards)
    opt.zero_grad()
    (-torch.stack(policy.saved) @ (rewards - rewards.mean())).backward()
    opt.step()
    del policy.saved[:], policy.rewards[:]
