"""Long-only weights are divided by their sum before the Sharpe ratio is taken; backward fails."""
# expect: saved-tensor-modified
# raises: modified by an inplace operation

# %% setup
class Allocator(nn.Module):
    def __init__(self, assets):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(assets, 12), nn.ReLU(inplace=True), nn.Linear(12, assets))

    def forward(self, momentum):
        weights = torch.sigmoid(self.body(momentum))
        weights /= weights.sum(1, keepdim=True)  # <- cause
        return weights

def negative_sharpe(weights, returns):
    daily = (weights * returns).sum(1)
    daily -= 0.0001
    return -daily.mean() / daily.std()

returns = 0.01 * torch.randn(81, 5)
allocator = Allocator(5)
# %% fixed setup
class Allocator(nn.Module):
    def __init__(self, assets):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(assets, 12), nn.ReLU(inplace=True), nn.Linear(12, assets))

    def forward(self, momentum):
        weights = torch.sigmoid(self.body(momentum))
        weights = weights / weights.sum(1, keepdim=True)
        return weights

def negative_sharpe(weights, returns):
    daily = (weights * returns).sum(1)
    daily -= 0.0001
    return -daily.mean() / daily.std()

returns = 0.01 * torch.randn(81, 5)
allocator = Allocator(5)
# %% check
opt = torch.optim.Adam(allocator.parameters(), lr=0.01)
for epoch in range(6):
    loss = negative_sharpe(allocator(100 * returns[:-1]), returns[1:])
    opt.zero_grad()
    loss.backward()
    opt.step()
