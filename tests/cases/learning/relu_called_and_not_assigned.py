"""The activation is on a line of its own."""
# expect: missing-nonlinearity

# %% setup
x = torch.linspace(-2, 2, 64)[:, None]
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.a, self.b = nn.Linear(1, 32), nn.Linear(32, 1)
    def forward(self, x):
        h = self.a(x)
        F.relu(h)  # <- cause
        return self.b(h)
# %% fixed setup
x = torch.linspace(-2, 2, 64)[:, None]
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.a, self.b = nn.Linear(1, 32), nn.Linear(32, 1)
    def forward(self, x):
        h = self.a(x)
        h = F.relu(h)
        return self.b(h)
# %% check
net = Net()
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for epoch in range(40):
    loss = F.mse_loss(net(x), x**2)
    opt.zero_grad()
    loss.backward()
    opt.step()
