"""My network fits a sine with a straight line."""
# expect: missing-nonlinearity

# %% setup
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.l1 = nn.Linear(1, 32)  # <- cause
        self.l2 = nn.Linear(32, 32)  # <- cause
        self.l3 = nn.Linear(32, 1)  # <- cause
        self.relu = nn.ReLU()
    def forward(self, x):
        x = self.l1(x)  # <- cause
        x = self.l2(x)  # <- cause
        return self.l3(x)  # <- cause
x = torch.linspace(-3, 3, 80).unsqueeze(1)
y = torch.sin(1.5 * x)
net = Net()
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for epoch in range(100):
    opt.zero_grad()
    loss = F.mse_loss(net(x), y)
    loss.backward()
    opt.step()
# %% fixed setup
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.l1 = nn.Linear(1, 32)
        self.l2 = nn.Linear(32, 32)
        self.l3 = nn.Linear(32, 1)
        self.relu = nn.ReLU()
    def forward(self, x):
        x = self.relu(self.l1(x))
        x = self.relu(self.l2(x))
        return self.l3(x)
x = torch.linspace(-3, 3, 80).unsqueeze(1)
y = torch.sin(1.5 * x)
net = Net()
# %% proof
loss.item() > 0.2
