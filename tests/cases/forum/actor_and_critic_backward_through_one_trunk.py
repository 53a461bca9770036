"""A2C with a shared body: the critic's backward raises."""
# expect: graph-reused
# raises: second time

# %% setup
body, pi, v = nn.Sequential(nn.Linear(4, 16), nn.Tanh()), nn.Linear(16, 2), nn.Linear(16, 1)
opt = torch.optim.Adam([*body.parameters(), *pi.parameters(), *v.parameters()], lr=0.01)
# %% check
for update in range(25):
    obs = torch.randn(32, 4)
    h = body(obs)  # <- cause
    dist = torch.distributions.Categorical(logits=pi(h))
    act = dist.sample()
    advantage = (act == (obs[:, 0] > 0)).float() - v(h).squeeze(-1)
    actor_loss = -(dist.log_prob(act) * advantage.detach()).mean()
    critic_loss = advantage.pow(2).mean()
    opt.zero_grad()
    actor_loss.backward()
    critic_loss.backward()
    opt.step()
# %% fixed check
for update in range(25):
    obs = torch.randn(32, 4)
    h = body(obs)
    dist = torch.distributions.Categorical(logits=pi(h))
    act = dist.sample()
    advantage = (act == (obs[:, 0] > 0)).float() - v(h).squeeze(-1)
    actor_loss = -(dist.log_prob(act) * advantage.detach()).mean()
    critic_loss = advantage.pow(2).mean()
    opt.zero_grad()
    (actor_loss + critic_loss).backward()
    opt.step()
