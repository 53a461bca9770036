"""A lesson shows what rates that are too low and too high do."""
# expect: none
# verdict: not-learning

# %% setup
y = torch.arange(192) % 4
X = torch.randn(4, 8)[y] + 0.5 * torch.randn(192, 8)
# %% check
def run(rate):
    net = nn.Sequential(nn.Linear(8, 24), nn.ReLU(), nn.Linear(24, 4))
    opt = torch.optim.Adam(net.parameters(), lr=rate)
    for step in range(25):
        loss = F.cross_entropy(net(X), y)
        opt.zero_grad()
        loss.backward()
        opt.step()
    return loss.item()
print([run(rate) for rate in (1e-7, 1e-2, 30)])
