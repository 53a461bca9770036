"""A small diffusion model predicts the same noise whatever timestep it is given."""
# expect: unused-parameter

# %% setup
class Denoiser(nn.Module):
    def __init__(self):
        super().__init__()
        self.time = nn.Embedding(10, 6)
        self.enter, self.leave = nn.Conv2d(1, 6, 3, padding=1), nn.Conv2d(6, 1, 3, padding=1)

    def forward(self, x, t):
        h = self.enter(x)
        when = self.time(t)[:, :, None, None]  # <- cause
        h.add(when)  # <- cause
        return self.leave(F.silu(h))

alpha_bar = torch.linspace(0.95, 0.05, 10).view(-1, 1, 1, 1)
images, unet = torch.rand(8, 1, 6, 6), Denoiser()
# %% fixed setup
class Denoiser(nn.Module):
    def __init__(self):
        super().__init__()
        self.time = nn.Embedding(10, 6)
        self.enter, self.leave = nn.Conv2d(1, 6, 3, padding=1), nn.Conv2d(6, 1, 3, padding=1)

    def forward(self, x, t):
        h = self.enter(x)
        when = self.time(t)[:, :, None, None]
        h = h.add(when)
        return self.leave(F.silu(h))

alpha_bar = torch.linspace(0.95, 0.05, 10).view(-1, 1, 1, 1)
images, unet = torch.rand(8, 1, 6, 6), Denoiser()
# %% check
opt = torch.optim.AdamW(unet.parameters(), lr=0.01)
for step in range(10):
    t, noise = torch.randint(10, (8,)), torch.randn_like(images)
    noisy = alpha_bar[t].sqrt() * images + (1 - alpha_bar[t]).sqrt() * noise
    loss = F.mse_loss(unet(noisy, t), noise)
    opt.zero_grad()
    loss.backward()
    opt.step()
print(loss.item())
# %% proof
unet.time.weight.grad is None
