"""The LSTM from a time-series blog post fails on the second window."""
# expect: state-carried-over
# raises: second time

# %% setup
class Forecaster(nn.Module):
    def __init__(self, size=12):
        super().__init__()
        self.lstm, self.linear = nn.LSTM(1, size), nn.Linear(size, 1)
        self.hidden_cell = (torch.zeros(1, 1, size), torch.zeros(1, 1, size))
    def forward(self, seq):
        out, self.hidden_cell = self.lstm(seq.view(len(seq), 1, 1), self.hidden_cell)  # <- cause
        return self.linear(out[-1, 0])
series = torch.sin(torch.arange(200) * 0.3)
windows = [(series[i:i + 8], series[i + 8:i + 9]) for i in range(0, 190, 8)]
# %% check
model = Forecaster()
optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
for seq, label in windows:
    optimizer.zero_grad()
    single_loss = F.mse_loss(model(seq), label)
    single_loss.backward()
    optimizer.step()
# %% fixed setup
class Forecaster(nn.Module):
    def __init__(self, size=12):
        super().__init__()
        self.lstm, self.linear = nn.LSTM(1, size), nn.Linear(size, 1)
        self.hidden_cell = (torch.zeros(1, 1, size), torch.zeros(1, 1, size))
    def forward(self, seq):
        self.hidden_cell = tuple(h.detach() for h in self.hidden_cell)
        out, self.hidden_cell = self.lstm(seq.view(len(seq), 1, 1), self.hidden_cell)
        return self.linear(out[-1, 0])
series = torch.sin(torch.arange(200) * 0.3)
windows = [(series[i:i + 8], series[i + 8:i + 9]) for i in range(0, 190, 8)]
