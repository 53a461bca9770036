"""A churn model ends in a sigmoid, and the loss was changed to the one that takes logits."""
# expect: activation-before-loss

# %% setup
X = torch.randn(160, 6)
y = (X[:, 0] - X[:, 1] > 0).float()
class Churn(nn.Module):
    def __init__(self):
        super().__init__()
        self.hidden, self.out, self.sigmoid = nn.Linear(6, 12), nn.Linear(12, 1), nn.Sigmoid()
    def forward(self, x):
        return self.sigmoid(self.out(self.hidden(x).relu())).squeeze(1)  # <- cause
# %% fixed setup
X = torch.randn(160, 6)
y = (X[:, 0] - X[:, 1] > 0).float()
class Churn(nn.Module):
    def __init__(self):
        super().__init__()
        self.hidden, self.out, self.sigmoid = nn.Linear(6, 12), nn.Linear(12, 1), nn.Sigmoid()
    def forward(self, x):
        return self.out(self.hidden(x).relu()).squeeze(1)
# %% check
net, criterion = Churn(), nn.BCEWithLogitsLoss()
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for epoch in range(30):
    loss = criterion(net(X), y)  # <- cause
    opt.zero_grad()
    loss.backward()
    opt.step()
