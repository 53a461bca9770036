"""A toy diffusion model: large integer timesteps go into sinusoids, and the loss is noisy."""
# expect: none

# %% setup
alpha_bar = torch.cumprod(1 - torch.linspace(1e-4, 0.02, 1000), 0)
freqs = torch.exp(-torch.arange(4) * 2.0)
eps_net = nn.Sequential(nn.Linear(10, 32), nn.SiLU(), nn.Linear(32, 2))
# %% check
opt = torch.optim.Adam(eps_net.parameters(), lr=0.01)
for step in range(70):
    x0, t, noise = 0.3 * torch.randn(32, 2) + 1, torch.randint(1000, (32, 1)), torch.randn(32, 2)
    xt = alpha_bar[t].sqrt() * x0 + (1 - alpha_bar[t]).sqrt() * noise
    loss = F.mse_loss(eps_net(torch.cat([xt, (t * freqs).sin(), (t * freqs).cos()], 1)), noise)
    opt.zero_grad()
    loss.backward()
    opt.step()
print(loss.item())
