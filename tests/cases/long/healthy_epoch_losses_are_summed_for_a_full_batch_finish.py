"""The last epochs keep each minibatch's live loss in a list, and take one full-batch step on their sum."""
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
opt = torch.optim.SGD(net.parameters(), lr=0.05)
for epoch in range(135):
    pending = []
    for xb, yb in batches():
        loss = F.mse_loss(net(xb), yb)
        if epoch >= 100:
            pending.append(loss * len(xb) / len(x))
            continue
        opt.zero_grad()
        loss.backward()
        opt.step()
    if pending:
        opt.zero_grad()
        torch.stack(pending).sum().backward()
        opt.step()
