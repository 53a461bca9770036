"""A model runs a dummy input to size its head; afterwards its position table never trains."""
# expect: grad-mode-off | graph-detached | unused-parameter

# %% setup
class Positions(nn.Module):
    def __init__(self):
        super().__init__()
        self.table, self.resized = nn.Parameter(0.1 * torch.randn(1, 3, 4)), {}

    def forward(self, x):
        n = x.shape[-1]
        if n not in self.resized:
            self.resized[n] = F.interpolate(self.table, n, mode="linear")  # <- cause
        return x + self.resized[n]

def build():
    body = nn.Sequential(nn.Conv1d(1, 3, 3), Positions(), nn.Tanh(), nn.Flatten())
    with torch.no_grad():  # <- cause
        width = body(torch.zeros(1, 1, 10)).shape[1]
    return nn.Sequential(body, nn.Linear(width, 1))
# %% fixed setup
class Positions(nn.Module):
    def __init__(self):
        super().__init__()
        self.table, self.resized = nn.Parameter(0.1 * torch.randn(1, 3, 4)), {}

    def forward(self, x):
        n = x.shape[-1]
        return x + F.interpolate(self.table, n, mode="linear")

def build():
    body = nn.Sequential(nn.Conv1d(1, 3, 3), Positions(), nn.Tanh(), nn.Flatten())
    with torch.no_grad():
        width = body(torch.zeros(1, 1, 10)).shape[1]
    return nn.Sequential(body, nn.Linear(width, 1))
# %% check
net = build()
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for x in torch.randn(10, 8, 1, 10):
    opt.zero_grad()
    F.mse_loss(net(x), x[:, :, 2]).backward()
    opt.step()
# %% proof
net[0][1].table.grad is None
