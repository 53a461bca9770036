"""REINFORCE on a contextual bandit; its loss has either sign and means nothing."""
# expect: none

# %% setup
policy = nn.Sequential(nn.Linear(4, 16), nn.Tanh(), nn.Linear(16, 3), nn.Softmax(dim=-1))
opt = torch.optim.Adam(policy.parameters(), lr=0.02)
# %% check
baseline = 0.0
for episode in range(60):
    state = torch.randn(32, 4)
    m = torch.distributions.Categorical(policy(state))
    action = m.sample()
    reward = (action == state[:, :3].argmax(1)).float()
    loss = -(m.log_prob(action) * (reward - baseline)).mean()
    baseline = 0.9 * baseline + 0.1 * reward.mean().item()
    opt.zero_grad()
    loss.backward()
    opt.step()
print(baseline)
