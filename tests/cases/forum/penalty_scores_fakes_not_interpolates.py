"""My WGAN-GP penalty says a tensor was not used in the graph."""
# expect: input-not-in-graph
# raises: not have been used in the graph

# %% setup
critic = nn.Sequential(nn.Linear(4, 16), nn.Tanh(), nn.Linear(16, 1, bias=False))
def gradient_penalty(real, fake):
    eps = torch.rand(len(real), 1)
    mixed = (eps * real + (1 - eps) * fake).requires_grad_(True)  # <- cause
    score = critic(fake)  # <- cause
    g, = torch.autograd.grad(score, mixed, torch.ones_like(score), create_graph=True)  # <- cause
    return ((g.norm(dim=1) - 1) ** 2).mean()
# %% check
opt = torch.optim.Adam(critic.parameters(), lr=0.005)
for _ in range(15):
    real, fake = torch.randn(24, 4) + 1, torch.randn(24, 4)
    loss = critic(fake).mean() - critic(real).mean() + 10 * gradient_penalty(real, fake)
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% fixed setup
critic = nn.Sequential(nn.Linear(4, 16), nn.Tanh(), nn.Linear(16, 1, bias=False))
def gradient_penalty(real, fake):
    eps = torch.rand(len(real), 1)
    mixed = (eps * real + (1 - eps) * fake).requires_grad_(True)
    score = critic(mixed)
    g, = torch.autograd.grad(score, mixed, torch.ones_like(score), create_graph=True)
    return ((g.norm(dim=1) - 1) ** 2).mean()
