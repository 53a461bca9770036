"""An actor is trained on cloning plus a critic's value; it behaves exactly as with cloning alone."""
# expect: grad-mode-off

# %% setup
from contextlib import contextmanager

@contextmanager
def frozen(module):
    module.requires_grad_(False)
    with torch.no_grad():  # <- cause
        yield module
    module.requires_grad_(True)

actor = nn.Sequential(nn.Linear(4, 2), nn.Tanh())
critic = nn.Sequential(nn.Linear(6, 8), nn.ELU(), nn.Linear(8, 1))
obs, logged = torch.randn(32, 4), torch.rand(32, 2) - 0.5
opt = torch.optim.Adam(actor.parameters(), lr=0.01)
# %% fixed setup
from contextlib import contextmanager

@contextmanager
def frozen(module):
    module.requires_grad_(False)
    yield module
    module.requires_grad_(True)

actor = nn.Sequential(nn.Linear(4, 2), nn.Tanh())
critic = nn.Sequential(nn.Linear(6, 8), nn.ELU(), nn.Linear(8, 1))
obs, logged = torch.randn(32, 4), torch.rand(32, 2) - 0.5
opt = torch.optim.Adam(actor.parameters(), lr=0.01)
# %% check
for step in range(10):
    action = actor(obs)
    with frozen(critic) as q:
        value = q(torch.cat([obs, action], 1)).mean()
    loss = F.mse_loss(action, logged) - 2.5 * value
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% proof
not value.requires_grad
