"""The actor's loss is minus the critic's value, on purpose."""
# expect: none

# %% setup
actor = nn.Sequential(nn.Linear(2, 16), nn.ReLU(), nn.Linear(16, 1), nn.Tanh())
critic = nn.Sequential(nn.Linear(3, 32), nn.ReLU(), nn.Linear(32, 1))
opt_a, opt_c = torch.optim.Adam(actor.parameters(), 3e-3), torch.optim.Adam(critic.parameters(), 1e-2)
# %% check
for step in range(70):
    s = torch.randn(48, 2)
    a = (actor(s).detach() + 0.5 * torch.randn(48, 1)).clamp(-1, 1)
    r = 1 - (a - 0.5 * s[:, :1]) ** 2
    opt_c.zero_grad()
    F.mse_loss(critic(torch.cat([s, a], 1)), r).backward()
    opt_c.step()
    actor_loss = -critic(torch.cat([s, actor(s)], 1)).mean()
    opt_a.zero_grad()
    actor_loss.backward()
    opt_a.step()
print(r.mean().item())
