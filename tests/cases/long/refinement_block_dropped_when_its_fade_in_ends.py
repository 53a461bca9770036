"""A terrain model fades in a detail block; the error falls during the fade and jumps back when the fade is complete."""
# expect: unused-parameter
# severity: note

# %% setup
places = 4 * torch.rand(480, 2) - 2
height = places[:, :1] + torch.sin(2 * places[:, 1:]) * places[:, :1]

class Terrain(nn.Module):
    def __init__(self):
        super().__init__()
        self.base = nn.Linear(2, 1)
        self.detail = nn.Sequential(nn.Linear(2, 24), nn.Tanh(), nn.Linear(24, 1))

    def forward(self, xy, fade):
        coarse = self.base(xy)
        fine = coarse + self.detail(xy)  # <- cause
        if fade < 1:
            return torch.lerp(coarse, fine, fade)
        return coarse  # <- cause

terrain = Terrain()
# %% fixed setup
places = 4 * torch.rand(480, 2) - 2
height = places[:, :1] + torch.sin(2 * places[:, 1:]) * places[:, :1]

class Terrain(nn.Module):
    def __init__(self):
        super().__init__()
        self.base = nn.Linear(2, 1)
        self.detail = nn.Sequential(nn.Linear(2, 24), nn.Tanh(), nn.Linear(24, 1))

    def forward(self, xy, fade):
        coarse = self.base(xy)
        fine = coarse + self.detail(xy)
        if fade < 1:
            return torch.lerp(coarse, fine, fade)
        return fine

terrain = Terrain()
# %% check
opt = torch.optim.Adam(terrain.parameters(), lr=0.01)
step = 0
for epoch in range(180):
    for rows in torch.randperm(480).split(44):
        step += 1
        loss = F.mse_loss(terrain(places[rows], min(1.0, step / 1400)), height[rows])
        opt.zero_grad()
        loss.backward()
        opt.step()
    if epoch % 30 == 29:
        with torch.no_grad():
            print(step, F.mse_loss(terrain(places, min(1.0, step / 1400)), height).item())
# %% proof
terrain.detail[0].weight.grad is None
