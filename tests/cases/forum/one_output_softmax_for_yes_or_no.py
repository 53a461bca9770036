"""My churn model predicts 1 for every customer."""
# expect: zero-gradient

# %% setup
X = torch.randn(100, 6)
y = (X[:, :1] + X[:, 1:2] > 0).float()
class Churn(nn.Module):
    def __init__(self):
        super().__init__()
        self.hidden, self.output = nn.Linear(6, 12), nn.Linear(12, 1)
    def forward(self, x):
        x = self.output(torch.relu(self.hidden(x)))
        return F.softmax(x, dim=1)  # <- cause
model = Churn()
# %% check
optimizer = torch.optim.Adam(model.parameters(), lr=0.02)
for epoch in range(40):
    optimizer.zero_grad()
    loss = F.binary_cross_entropy(model(X), y)
    loss.backward()
    optimizer.step()
# %% fixed setup
X = torch.randn(100, 6)
y = (X[:, :1] + X[:, 1:2] > 0).float()
class Churn(nn.Module):
    def __init__(self):
        super().__init__()
        self.hidden, self.output = nn.Linear(6, 12), nn.Linear(12, 1)
    def forward(self, x):
        x = self.output(torch.relu(self.hidden(x)))
        return torch.sigmoid(x)
model = Churn()
# %% proof
((model(X) > 0.5).float() == y).float().mean().item() < 0.75
