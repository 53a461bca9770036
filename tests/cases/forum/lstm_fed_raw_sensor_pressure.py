"""An LSTM on barometer readings cannot tell rising from falling."""
# expect: unscaled-input

# %% setup
rising = torch.arange(60) % 2
hpa = 1010 + (2 * rising[:, None] - 1) * torch.linspace(0, 6, 8) + torch.randn(60, 8)  # <- cause
windows = hpa.unsqueeze(-1)  # <- cause
class Trend(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm, self.fc = nn.LSTM(1, 10, batch_first=True), nn.Linear(10, 2)
    def forward(self, x):
        out, _ = self.lstm(x)  # <- cause
        return self.fc(out[:, -1])
model = Trend()
# %% check
opt = torch.optim.Adam(model.parameters(), lr=0.01)
for epoch in range(35):
    opt.zero_grad()
    loss = F.cross_entropy(model(windows), rising)  # <- cause
    loss.backward()
    opt.step()
# %% fixed setup
rising = torch.arange(60) % 2
hpa = 1010 + (2 * rising[:, None] - 1) * torch.linspace(0, 6, 8) + torch.randn(60, 8)
hpa = (hpa - hpa.mean()) / hpa.std()
windows = hpa.unsqueeze(-1)
class Trend(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm, self.fc = nn.LSTM(1, 10, batch_first=True), nn.Linear(10, 2)
    def forward(self, x):
        out, _ = self.lstm(x)
        return self.fc(out[:, -1])
model = Trend()
# %% proof
loss.item() > 0.6
