"""A VAE's latent collapses onto the prior: the reconstruction error never reaches the encoder."""
# expect: zero-gradient | non-differentiable-op

# %% setup
class VAE(nn.Module):
    def __init__(self):
        super().__init__()
        self.enc, self.dec = nn.Linear(8, 4), nn.Linear(2, 8)

    def draw(self, mu, logvar):
        return torch.normal(mu, (0.5 * logvar).exp())  # <- cause

    def forward(self, x):
        mu, logvar = self.enc(x).chunk(2, 1)
        kl = 0.5 * (mu ** 2 + logvar.exp() - logvar - 1).mean()
        return F.mse_loss(self.dec(self.draw(mu, logvar)), x), kl

vae, data = VAE(), torch.randn(32, 2) @ torch.randn(2, 8)
# %% fixed setup
class VAE(nn.Module):
    def __init__(self):
        super().__init__()
        self.enc, self.dec = nn.Linear(8, 4), nn.Linear(2, 8)

    def draw(self, mu, logvar):
        return mu + torch.randn_like(mu) * (0.5 * logvar).exp()

    def forward(self, x):
        mu, logvar = self.enc(x).chunk(2, 1)
        kl = 0.5 * (mu ** 2 + logvar.exp() - logvar - 1).mean()
        return F.mse_loss(self.dec(self.draw(mu, logvar)), x), kl

vae, data = VAE(), torch.randn(32, 2) @ torch.randn(2, 8)
# %% check
opt = torch.optim.Adam(vae.parameters(), lr=0.01)
for step in range(12):
    recon, kl = vae(data)
    opt.zero_grad()
    (recon + 0.1 * kl).backward()
    opt.step()
# %% proof
not torch.autograd.grad(vae(data)[0], vae.enc.weight)[0].any()
