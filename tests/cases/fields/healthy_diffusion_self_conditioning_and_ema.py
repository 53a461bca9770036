"""A denoiser conditions on its own detached first guess half of the time, and an averaged copy follows it."""
# expect: none

# %% setup
import copy

class Denoiser(nn.Module):
    def __init__(self):
        super().__init__()
        self.net = nn.Sequential(nn.Linear(5, 16), nn.SiLU(), nn.Linear(16, 2))

    def forward(self, x, t, guess=None):
        return self.net(torch.cat([x, t, torch.zeros_like(x) if guess is None else guess], 1))

model = Denoiser()
ema = copy.deepcopy(model)
# %% check
opt = torch.optim.AdamW(model.parameters(), lr=0.01)
for step in range(12):
    clean, t = torch.randn(16, 2).sign(), torch.rand(16, 1)
    noisy = clean + t * torch.randn(16, 2)
    guess = model(noisy, t).detach() if step % 2 else None
    loss = F.mse_loss(model(noisy, t, guess), clean)
    opt.zero_grad()
    loss.backward()
    opt.step()
    for average, live in zip(ema.parameters(), model.parameters()):
        average.data.lerp_(live.data, 0.1)
