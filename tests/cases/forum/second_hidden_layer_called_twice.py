"""One layer of my MLP has no gradient in the gradient-flow plot."""
# expect: unused-parameter

# %% setup
class MLP(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc1 = nn.Linear(7, 16)
        self.fc2 = nn.Linear(16, 16)
        self.fc3 = nn.Linear(16, 16)  # <- cause
        self.out = nn.Linear(16, 3)
    def forward(self, x):
        x = F.relu(self.fc1(x))
        x = F.relu(self.fc2(x))
        x = F.relu(self.fc2(x))  # <- cause
        return self.out(x)
mlp = MLP()
data = torch.randn(60, 7)
label = data[:, :3].argmax(1)
# %% check
opt = torch.optim.Adam(mlp.parameters(), lr=0.01)
for epoch in range(20):
    opt.zero_grad()
    F.cross_entropy(mlp(data), label).backward()
    opt.step()
# %% fixed setup
class MLP(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc1 = nn.Linear(7, 16)
        self.fc2 = nn.Linear(16, 16)
        self.fc3 = nn.Linear(16, 16)
        self.out = nn.Linear(16, 3)
    def forward(self, x):
        x = F.relu(self.fc1(x))
        x = F.relu(self.fc2(x))
        x = F.relu(self.fc3(x))
        return self.out(x)
mlp = MLP()
data = torch.randn(60, 7)
label = data[:, :3].argmax(1)
# %% proof
any(p.grad is None for p in mlp.parameters())
