"""Between updates two extra backward passes estimate the gradient noise; they are cleared and never stepped."""
# expect: none

# %% setup
net = nn.Sequential(nn.Linear(5, 8), nn.Tanh(), nn.Linear(8, 1))
x, y = torch.randn(64, 5), torch.randn(64, 1)

def squared_norm(size):
    rows = torch.randperm(64)[:size]
    F.mse_loss(net(x[rows]), y[rows]).backward()
    result = sum(p.grad.square().sum().item() for p in net.parameters())
    net.zero_grad()
    return result
# %% check
opt = torch.optim.SGD(net.parameters(), lr=0.05)
for step in range(9):
    if step % 3 == 0:
        print("noise", round((squared_norm(4) - squared_norm(64)) / (1 / 4 - 1 / 64), 2))
    F.mse_loss(net(x), y).backward()
    opt.step()
    opt.zero_grad()
