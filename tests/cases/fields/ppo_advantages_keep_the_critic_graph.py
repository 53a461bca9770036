"""PPO makes three passes over one rollout; the second pass raises an error."""
# expect: graph-reused
# raises: second time

# %% setup
actor = nn.Sequential(nn.Linear(4, 10), nn.Tanh(), nn.Linear(10, 3), nn.LogSoftmax(1))
critic = nn.Sequential(nn.Linear(4, 10), nn.Tanh(), nn.Linear(10, 1), nn.Flatten(0))

def collect(n):
    obs = torch.randn(n, 4)
    log_p = actor(obs).detach()
    action = torch.multinomial(log_p.exp(), 1)
    reward = obs.gather(1, action).squeeze(1)
    advantage = reward - critic(obs)  # <- cause
    return obs, action, log_p.gather(1, action).squeeze(1), reward, advantage
# %% fixed setup
actor = nn.Sequential(nn.Linear(4, 10), nn.Tanh(), nn.Linear(10, 3), nn.LogSoftmax(1))
critic = nn.Sequential(nn.Linear(4, 10), nn.Tanh(), nn.Linear(10, 1), nn.Flatten(0))

def collect(n):
    obs = torch.randn(n, 4)
    log_p = actor(obs).detach()
    action = torch.multinomial(log_p.exp(), 1)
    reward = obs.gather(1, action).squeeze(1)
    advantage = reward - critic(obs).detach()
    return obs, action, log_p.gather(1, action).squeeze(1), reward, advantage
# %% check
opt = torch.optim.Adam([*actor.parameters(), *critic.parameters()], lr=0.003)
obs, action, old, reward, advantage = collect(32)  # <- cause
for epoch in range(3):
    ratio = (actor(obs).gather(1, action).squeeze(1) - old).exp()
    surrogate = torch.min(ratio * advantage, ratio.clamp(0.8, 1.2) * advantage)
    loss = F.mse_loss(critic(obs), reward) - surrogate.mean()
    opt.zero_grad()
    loss.backward()
    opt.step()
