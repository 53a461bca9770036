"""A hinge GAN with two critic turns for each generator turn."""
# expect: none

# %% setup
sn = nn.utils.parametrizations.spectral_norm
G = nn.Sequential(nn.Linear(3, 16), nn.ReLU(), nn.Linear(16, 2))
D = nn.Sequential(sn(nn.Linear(2, 16)), nn.LeakyReLU(0.2), sn(nn.Linear(16, 1)))
g_opt = torch.optim.Adam(G.parameters(), 5e-3, betas=(0.5, 0.9))
d_opt = torch.optim.Adam(D.parameters(), 5e-3, betas=(0.5, 0.9))
# %% check
for it in range(60):
    real = 0.4 * torch.randn(32, 2) + 1.5
    d_loss = F.relu(1 - D(real)).mean() + F.relu(1 + D(G(torch.randn(32, 3)).detach())).mean()
    d_opt.zero_grad()
    d_loss.backward()
    d_opt.step()
    if it % 2:
        g_loss = -D(G(torch.randn(32, 3))).mean()
        g_opt.zero_grad()
        g_loss.backward()
        g_opt.step()
print(G(torch.randn(200, 3)).mean().item())
