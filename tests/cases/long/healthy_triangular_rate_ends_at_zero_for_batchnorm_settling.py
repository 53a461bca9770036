"""The rate is annealed to zero, then forward-only epochs settle the BatchNorm statistics of the averaged model."""
# expect: none

# %% setup
from torch.optim.swa_utils import AveragedModel, update_bn

x = torch.randn(310, 6)
y = (x @ torch.randn(6, 3) + 0.5 * torch.randn(310, 3)).argmax(1)
(x, x_val), (y, y_val) = x.split(250), y.split(250)
def batches(size=16):
    for rows in torch.randperm(len(x)).split(size):
        yield x[rows], y[rows]

net = nn.Sequential(nn.Linear(6, 10, bias=False), nn.BatchNorm1d(10), nn.ReLU(), nn.Linear(10, 3))
# %% check
opt = torch.optim.SGD(net.parameters(), lr=0.1)
schedule = torch.optim.lr_scheduler.LambdaLR(opt, lambda s: min((s + 1) / 100, (1680 - s) / 1580))
averaged = AveragedModel(net)
for epoch in range(105):
    for xb, yb in batches():
        opt.zero_grad()
        F.cross_entropy(net(xb), yb).backward()
        opt.step()
        schedule.step()
    if epoch >= 85:
        averaged.update_parameters(net)
update_bn([batch for _ in range(10) for batch in batches()], averaged)
print((averaged.eval()(x_val).argmax(1) == y_val).float().mean().item())
