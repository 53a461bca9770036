"""The critic's values are a column, and the log-probabilities are flat."""
# expect: loss-broadcast

# %% setup
states = torch.randn(48, 4)
actor, critic = nn.Linear(4, 2), nn.Linear(4, 1)
# %% check
opt = torch.optim.Adam([*actor.parameters(), *critic.parameters()], lr=0.02)
for update in range(15):
    dist = torch.distributions.Categorical(logits=actor(states))
    actions = dist.sample()
    rewards = (actions == (states[:, 0] > 0)).float().unsqueeze(1)
    advantage = rewards - critic(states)  # <- cause
    loss = -(dist.log_prob(actions) * advantage.detach()).mean() + advantage.pow(2).mean()  # <- cause
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% fixed check
opt = torch.optim.Adam([*actor.parameters(), *critic.parameters()], lr=0.02)
for update in range(15):
    dist = torch.distributions.Categorical(logits=actor(states))
    actions = dist.sample()
    rewards = (actions == (states[:, 0] > 0)).float().unsqueeze(1)
    advantage = rewards - critic(states)
    loss = -(dist.log_prob(actions) * advantage.detach().squeeze(1)).mean() + advantage.pow(2).mean()
    opt.zero_grad()
    loss.backward()
    opt.step()
