"""A character model reaches a perplexity near 1, and generates nonsense."""
# expect: target-leak

# %% setup
names = (torch.randint(10, (200, 1)) + torch.randint(3, (200, 11)).cumsum(1)) % 10
loader = torch.utils.data.DataLoader(torch.utils.data.TensorDataset(names[:, :-1], names[:, 1:]), batch_size=20, shuffle=True)
class CharModel(nn.Module):
    def __init__(self, both=True):  # <- cause
        super().__init__()
        self.embed = nn.Embedding(10, 16)
        self.lstm = nn.LSTM(16, 24, batch_first=True, bidirectional=both)  # <- cause
        self.drop, self.fc = nn.Dropout(0.1), nn.Linear(24 * (1 + both), 10)
    def forward(self, x):
        out, _ = self.lstm(self.embed(x))  # <- cause
        return self.fc(self.drop(out))
# %% check
net, criterion = CharModel(), nn.CrossEntropyLoss()
optimizer = torch.optim.Adam(net.parameters(), 0.01)
for epoch in range(4):
    for x, y in loader:
        optimizer.zero_grad()
        loss = criterion(net(x).permute(0, 2, 1), y)
        loss.backward()
        optimizer.step()
# %% fixed setup
names = (torch.randint(10, (200, 1)) + torch.randint(3, (200, 11)).cumsum(1)) % 10
loader = torch.utils.data.DataLoader(torch.utils.data.TensorDataset(names[:, :-1], names[:, 1:]), batch_size=20, shuffle=True)
class CharModel(nn.Module):
    def __init__(self, both=False):
        super().__init__()
        self.embed = nn.Embedding(10, 16)
        self.lstm = nn.LSTM(16, 24, batch_first=True, bidirectional=both)
        self.drop, self.fc = nn.Dropout(0.1), nn.Linear(24 * (1 + both), 10)
    def forward(self, x):
        out, _ = self.lstm(self.embed(x))
        return self.fc(self.drop(out))
# %% proof
net.eval(); other = x.clone(); other[:, 4] = (other[:, 4] + 1) % 10
not torch.allclose(net(x)[:, 3], net(other)[:, 3], atol=1e-5)
