"""A weight-budget hinge is added late as a safeguard; the budget is met, so that one term contributes nothing."""
# expect: none

# %% setup
x = torch.randn(310, 5)
y = (x @ torch.randn(5, 1) / 2).tanh() + 0.1 * torch.randn(310, 1)
(x, x_val), (y, y_val) = x.split(250), y.split(250)
def batches(size=16):
    for rows in torch.randperm(len(x)).split(size):
        yield x[rows], y[rows]

net = nn.Sequential(nn.Linear(5, 10), nn.Tanh(), nn.Linear(10, 1))
# %% check
opt = torch.optim.SGD(net.parameters(), lr=0.05, weight_decay=1e-3)
for epoch in range(116):
    for xb, yb in batches():
        loss = F.mse_loss(net(xb), yb)
        if epoch >= 85:
            loss = loss + F.relu(net[0].weight.norm() - 10.0).square()
        opt.zero_grad(set_to_none=False)
        loss.backward()
        opt.step()
