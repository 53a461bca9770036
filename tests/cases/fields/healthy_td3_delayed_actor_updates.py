"""Twin critics learn every step and the actor every other step; the actor's loss leaves stale gradients in a critic, cleared before use."""
# expect: none

# %% setup
import copy

def mlp(n_in):
    return nn.Sequential(nn.Linear(n_in, 10), nn.Tanh(), nn.Linear(10, 1))

actor, critics = mlp(3), nn.ModuleList([mlp(4), mlp(4)])
targets = copy.deepcopy(critics)
actor_opt, critic_opt = torch.optim.Adam(actor.parameters(), 0.003), torch.optim.Adam(critics.parameters(), 0.01)
# %% check
for step in range(10):
    s, a, s2 = torch.randn(16, 3), torch.rand(16, 1), torch.randn(16, 3)
    with torch.no_grad():
        following = torch.cat([s2, actor(s2).tanh()], 1)
        goal = -(a - s[:, :1]).abs() + 0.9 * torch.min(*[t(following) for t in targets])
    critic_opt.zero_grad()
    sum(F.mse_loss(c(torch.cat([s, a], 1)), goal) for c in critics).backward()
    critic_opt.step()
    if step % 2:
        actor_opt.zero_grad()
        (-critics[0](torch.cat([s, actor(s).tanh()], 1)).mean()).backward()
        actor_opt.step()
        targets.load_state_dict(critics.state_dict())
