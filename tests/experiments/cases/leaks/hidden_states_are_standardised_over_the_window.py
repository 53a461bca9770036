"""A price model that looks only backwards has a backtest that is too good."""
# expect: target-leak

# %% setup
market = torch.randn(40, 17, 4).cumsum(1) / 3
class Trader(nn.Module):
    def __init__(self):
        super().__init__()
        self.rnn, self.head = nn.GRU(4, 12, batch_first=True), nn.Linear(12, 1)
    def forward(self, x):
        h, _ = self.rnn(x)
        h = (h - h.mean(1, keepdim=True)) / (h.std(1, keepdim=True) + 1e-5)  # <- cause
        return self.head(h).squeeze(-1)
trader = Trader()
# %% check
opt = torch.optim.Adam(trader.parameters(), lr=0.02)
for step in range(50):
    loss = F.smooth_l1_loss(trader(market[:, :-1]), market[:, 1:, 0])
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% fixed setup
market = torch.randn(40, 17, 4).cumsum(1) / 3
class Trader(nn.Module):
    def __init__(self):
        super().__init__()
        self.rnn, self.head = nn.GRU(4, 12, batch_first=True), nn.Linear(12, 1)
    def forward(self, x):
        h, _ = self.rnn(x)
        h = (h - h.mean(2, keepdim=True)) / (h.std(2, keepdim=True) + 1e-5)
        return self.head(h).squeeze(-1)
trader = Trader()
# %% proof
other = market.clone(); other[:, 9] += 1
not torch.allclose(trader(market)[:, 8], trader(other)[:, 8], atol=1e-5)
