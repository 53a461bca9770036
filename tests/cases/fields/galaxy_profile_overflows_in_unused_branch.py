"""A disc galaxy's brightness is flat inside a break radius and falls outside; the image is finite but the scale length becomes NaN."""
# expect: nan-gradient

# %% setup
class BrokenDisc(nn.Module):
    def __init__(self):
        super().__init__()
        self.level = nn.Parameter(torch.tensor(1.0))
        self.scale = nn.Parameter(torch.tensor(1.5))

    def forward(self, radius, edge=180.0):
        outer = torch.exp((edge - radius) / self.scale)  # <- cause
        return self.level * torch.where(radius > edge, outer, 1.0)

radius = torch.linspace(0, 200, 101)
counts = 1.3 * torch.exp(-(radius - 180).clamp(min=0) / 4)
disc = BrokenDisc()
# %% fixed setup
class BrokenDisc(nn.Module):
    def __init__(self):
        super().__init__()
        self.level = nn.Parameter(torch.tensor(1.0))
        self.scale = nn.Parameter(torch.tensor(1.5))

    def forward(self, radius, edge=180.0):
        outer = torch.exp((edge - radius).clamp(max=0) / self.scale)
        return self.level * torch.where(radius > edge, outer, 1.0)

radius = torch.linspace(0, 200, 101)
counts = 1.3 * torch.exp(-(radius - 180).clamp(min=0) / 4)
disc = BrokenDisc()
# %% check
opt = torch.optim.Adam(disc.parameters(), lr=0.05)
for it in range(8):
    opt.zero_grad()
    loss = F.mse_loss(disc(radius), counts)
    loss.backward()
    opt.step()
    print(f"{loss.item():.4f} {disc.scale.item():.3f}")
# %% proof
disc.scale.isnan()
