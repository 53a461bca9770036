"""A VAE with a summed loss in the hundreds and a KL weight that is warmed up."""
# expect: none

# %% setup
x = (torch.rand(3, 12)[torch.arange(60) % 3] > 0.5).float()
enc = nn.Sequential(nn.Linear(12, 16), nn.ReLU(), nn.Linear(16, 4))
dec = nn.Sequential(nn.Linear(2, 16), nn.ReLU(), nn.Linear(16, 12), nn.Sigmoid())
# %% check
opt = torch.optim.Adam([*enc.parameters(), *dec.parameters()], lr=0.02)
for step in range(90):
    mu, logvar = enc(x).chunk(2, dim=1)
    z = mu + torch.randn_like(mu) * (0.5 * logvar).exp()
    recon = F.binary_cross_entropy(dec(z), x, reduction="sum")
    kld = -0.5 * torch.sum(1 + logvar - mu.pow(2) - logvar.exp())
    loss = recon + min(1.0, step / 70) * kld
    opt.zero_grad()
    loss.backward()
    opt.step()
    if step % 22 == 0:
        print(round(loss.item()))
