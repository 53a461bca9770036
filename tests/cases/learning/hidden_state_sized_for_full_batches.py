"""The first state has a fixed batch size, and the last batch is smaller."""
# expect: shape-mismatch
# verdict: not-learning
# raises: Expected hidden

# %% setup
X, y = torch.randn(400, 5, 3), torch.arange(400) % 2
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.gru, self.fc = nn.GRU(3, 6, batch_first=True), nn.Linear(6, 2)
    def forward(self, x):
        h0 = torch.zeros(1, 3, 6)  # <- cause
        return self.fc(self.gru(x, h0)[1][0])
# %% fixed setup
X, y = torch.randn(400, 5, 3), torch.arange(400) % 2
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.gru, self.fc = nn.GRU(3, 6, batch_first=True), nn.Linear(6, 2)
    def forward(self, x):
        h0 = torch.zeros(1, x.size(0), 6)
        return self.fc(self.gru(x, h0)[1][0])
# %% check
net = Net()
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for xb, yb in zip(X.split(3), y.split(3)):
    loss = F.cross_entropy(net(xb), yb)
    opt.zero_grad()
    loss.backward()
    opt.step()
