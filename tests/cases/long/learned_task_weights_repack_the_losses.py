"""Fixed task weights give way to learned ones late in the run; the total keeps moving but neither task improves."""
# expect: graph-detached

# %% setup
x = torch.randn(310, 6)
y = (x @ torch.randn(6, 2) / 2).tanh() + 0.1 * torch.randn(310, 2)
(x, x_val), (y, y_val) = x.split(250), y.split(250)
def batches(size=16):
    for rows in torch.randperm(len(x)).split(size):
        yield x[rows], y[rows]

net = nn.Sequential(nn.Linear(6, 12), nn.Tanh(), nn.Linear(12, 2))
log_var = nn.Parameter(torch.zeros(2))
opt = torch.optim.Adam(net.parameters(), lr=2e-3)
# %% check
for epoch in range(115):
    if epoch == 86:
        opt.add_param_group({"params": [log_var], "lr": 1e-2})
        at_switch = net[0].weight.detach().clone()
    for xb, yb in batches():
        out = net(xb)
        wind, rain = F.mse_loss(out[:, 0], yb[:, 0]), F.l1_loss(out[:, 1], yb[:, 1])
        if epoch < 86:
            total = wind + rain
        else:
            both = torch.tensor([wind, rain])  # <- cause
            total = (both * (-log_var).exp() + log_var).sum()
        opt.zero_grad()
        total.backward()
        opt.step()
    if epoch % 19 == 0:
        print(epoch, round(total.item(), 3))
# %% fixed check
for epoch in range(115):
    if epoch == 86:
        opt.add_param_group({"params": [log_var], "lr": 1e-2})
        at_switch = net[0].weight.detach().clone()
    for xb, yb in batches():
        out = net(xb)
        wind, rain = F.mse_loss(out[:, 0], yb[:, 0]), F.l1_loss(out[:, 1], yb[:, 1])
        if epoch < 86:
            total = wind + rain
        else:
            both = torch.stack([wind, rain])
            total = (both * (-log_var).exp() + log_var).sum()
        opt.zero_grad()
        total.backward()
        opt.step()
    if epoch % 19 == 0:
        print(epoch, round(total.item(), 3))
# %% proof
torch.equal(at_switch, net[0].weight)
