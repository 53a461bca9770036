"""A multi-label tagger whose loss stalls around 0.55."""
# expect: activation-before-loss

# %% setup
X = torch.randn(120, 8)
tags = (X[:, :4] > 0).float()
class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc1, self.fc2, self.sigmoid = nn.Linear(8, 24), nn.Linear(24, 4), nn.Sigmoid()
    def forward(self, x):
        x = self.fc2(F.relu(self.fc1(x)))
        x = self.sigmoid(x)  # <- cause
        return x
model, criterion = Tagger(), nn.BCEWithLogitsLoss()
# %% check
optimizer = torch.optim.Adam(model.parameters(), lr=0.02)
for epoch in range(60):
    optimizer.zero_grad()
    loss = criterion(model(X), tags)  # <- cause
    loss.backward()
    optimizer.step()
# %% fixed setup
X = torch.randn(120, 8)
tags = (X[:, :4] > 0).float()
class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc1, self.fc2, self.sigmoid = nn.Linear(8, 24), nn.Linear(24, 4), nn.Sigmoid()
    def forward(self, x):
        x = self.fc2(F.relu(self.fc1(x)))
        return x
model, criterion = Tagger(), nn.BCEWithLogitsLoss()
# %% proof
loss.item() > 0.45
