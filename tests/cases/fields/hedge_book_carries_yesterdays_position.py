"""A hedging policy is updated once per trading day with a turnover cost; day two raises an error."""
# expect: state-carried-over
# raises: second time

# %% setup
policy = nn.Sequential(nn.Linear(3, 10), nn.Tanh(), nn.Linear(10, 1), nn.Sigmoid())
market, shocks = torch.randn(8, 32, 3), 0.1 * torch.randn(8, 32, 1)

def trade(book, features, shock):
    position = policy(features)
    risk = ((position - 0.6) * shock).square().mean()
    turnover = (position - book["position"]).abs().mean()
    book["cash"] -= 0.01 * turnover.item()
    book["position"] = position  # <- cause
    return risk + 0.01 * turnover
# %% fixed setup
policy = nn.Sequential(nn.Linear(3, 10), nn.Tanh(), nn.Linear(10, 1), nn.Sigmoid())
market, shocks = torch.randn(8, 32, 3), 0.1 * torch.randn(8, 32, 1)

def trade(book, features, shock):
    position = policy(features)
    risk = ((position - 0.6) * shock).square().mean()
    turnover = (position - book["position"]).abs().mean()
    book["cash"] -= 0.01 * turnover.item()
    book["position"] = position.detach()
    return risk + 0.01 * turnover
# %% check
book = {"cash": 100.0, "position": torch.zeros(32, 1)}
opt = torch.optim.Adam(policy.parameters(), lr=0.01)
for features, shock in zip(market, shocks):
    opt.zero_grad()
    trade(book, features, shock).backward()
    opt.step()
print(book["cash"])
