"""A bike-hire model outputs whole numbers of bikes, and its error never moves."""
# expect: non-differentiable-op

# %% setup
class Hires(nn.Module):
    def __init__(self):
        super().__init__()
        self.net = nn.Sequential(nn.Linear(4, 8), nn.Tanh(), nn.Linear(8, 1), nn.Softplus())

    def forward(self, weather):
        return torch.floor(10 * self.net(weather))  # <- cause

model, weather = Hires(), torch.randn(30, 4)
hired = (12 + 3 * weather[:, :1]).round()
# %% fixed setup
class Hires(nn.Module):
    def __init__(self):
        super().__init__()
        self.net = nn.Sequential(nn.Linear(4, 8), nn.Tanh(), nn.Linear(8, 1), nn.Softplus())

    def forward(self, weather):
        return 10 * self.net(weather)

model, weather = Hires(), torch.randn(30, 4)
hired = (12 + 3 * weather[:, :1]).round()
# %% check
opt, errors = torch.optim.Adam(model.parameters(), lr=0.01), []
for epoch in range(10):
    opt.zero_grad()
    loss = F.mse_loss(model(weather), hired)
    loss.backward()
    opt.step()
    errors.append(loss.item())
# %% proof
errors[0] == errors[-1]
