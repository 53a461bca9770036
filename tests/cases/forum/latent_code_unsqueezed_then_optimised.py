"""GAN inversion: the optimizer refuses my latent vector."""
# expect: non-leaf-grad
# raises: non-leaf

# %% setup
G = nn.Sequential(nn.Linear(4, 16), nn.Tanh(), nn.Linear(16, 12)).requires_grad_(False)
photo = G(torch.randn(1, 4))
# %% check
z = torch.randn(4, requires_grad=True).unsqueeze(0)  # <- cause
opt = torch.optim.Adam([z], lr=0.05)
for i in range(40):
    opt.zero_grad()
    loss = F.mse_loss(G(z), photo)
    loss.backward()
    opt.step()
# %% fixed check
z = torch.randn(1, 4, requires_grad=True)
opt = torch.optim.Adam([z], lr=0.05)
for i in range(40):
    opt.zero_grad()
    loss = F.mse_loss(G(z), photo)
    loss.backward()
    opt.step()
