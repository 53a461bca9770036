"""A trading network is trained on profit after its orders are turned into whole lots; the profit is the same every epoch."""
# expect: non-differentiable-op | zero-gradient

# %% setup
class Broker:
    def __init__(self, lot, fee):
        self.lot, self.fee = lot, fee

    def fill(self, wanted):
        lots = wanted / self.lot
        return torch.floor(lots) * self.lot  # <- cause

    def profit(self, wanted, moves):
        held = self.fill(wanted)
        return (held * moves).sum() - self.fee * held.diff().abs().sum()

signals = torch.randn(60, 4)
moves = 0.01 * signals[:, 0] + 0.01 * torch.randn(60)
trader, broker = nn.Sequential(nn.Linear(4, 8), nn.Tanh(), nn.Linear(8, 1)), Broker(10, 0.001)
# %% fixed setup
class Broker:
    def __init__(self, lot, fee):
        self.lot, self.fee = lot, fee

    def fill(self, wanted):
        lots = wanted / self.lot
        return (lots + (torch.floor(lots) - lots).detach()) * self.lot

    def profit(self, wanted, moves):
        held = self.fill(wanted)
        return (held * moves).sum() - self.fee * held.diff().abs().sum()

signals = torch.randn(60, 4)
moves = 0.01 * signals[:, 0] + 0.01 * torch.randn(60)
trader, broker = nn.Sequential(nn.Linear(4, 8), nn.Tanh(), nn.Linear(8, 1)), Broker(10, 0.001)
# %% check
opt = torch.optim.RMSprop(trader.parameters(), lr=0.005)
pnl = []
for epoch in range(10):
    opt.zero_grad()
    gain = broker.profit(100 * trader(signals).squeeze(1), moves)
    (-gain).backward()
    opt.step()
    pnl.append(round(gain.item(), 3))
print(pnl)
# %% proof
len(set(pnl)) == 1
