"""The targets are whole numbers, so I round the prediction; the loss never moves."""
# expect: non-differentiable-op | zero-gradient

# %% setup
X = torch.randn(90, 4)
bikes = (X @ torch.tensor([[2.0], [1.0], [0.0], [-1.0]]) + 6).round()
class Counter(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 1)
    def forward(self, x):
        return torch.round(self.fc(x))  # <- cause
net = Counter()
# %% check
sgd = torch.optim.SGD(net.parameters(), lr=0.05)
for i in range(50):
    loss = ((net(X) - bikes) ** 2).mean()
    sgd.zero_grad()
    loss.backward()
    sgd.step()
# %% fixed setup
X = torch.randn(90, 4)
bikes = (X @ torch.tensor([[2.0], [1.0], [0.0], [-1.0]]) + 6).round()
class Counter(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 1)
    def forward(self, x):
        return self.fc(x)
net = Counter()
# %% proof
loss.item() > 5
