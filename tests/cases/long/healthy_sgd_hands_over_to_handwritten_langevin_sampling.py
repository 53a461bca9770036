"""After the optimizer finds a mode, hand-written Langevin steps draw posterior samples without it."""
# expect: none

# %% setup
x = torch.randn(310, 4)
y = (x @ torch.randn(4, 1) / 2).tanh() + 0.1 * torch.randn(310, 1)
(x, x_val), (y, y_val) = x.split(250), y.split(250)
net = nn.Sequential(nn.Linear(4, 8), nn.Tanh(), nn.Linear(8, 1))
# %% check
opt, draws = torch.optim.SGD(net.parameters(), lr=0.05), []
for step in range(2200):
    rows = torch.randint(250, (25,))
    net.zero_grad()
    F.mse_loss(net(x[rows]), y[rows]).backward()
    if step < 1650:
        opt.step()
        continue
    with torch.no_grad():
        for p in net.parameters():
            p -= 0.01 * (p.grad + 1e-4 * p) + 1e-3 * torch.randn_like(p)
        if step % 25 == 0:
            draws.append(net(x_val))
print("predictive spread", torch.stack(draws).std(0).mean().item())
