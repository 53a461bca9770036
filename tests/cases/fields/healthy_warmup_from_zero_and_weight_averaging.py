"""The rate starts at exactly zero, and an averaged copy that no optimizer holds is evaluated at the end."""
# expect: none

# %% setup
from torch.optim.swa_utils import AveragedModel, update_bn
net = nn.Sequential(nn.Linear(4, 8), nn.BatchNorm1d(8), nn.ReLU(), nn.Linear(8, 1))
average, data = AveragedModel(net), torch.randn(16, 12, 4)
opt = torch.optim.SGD(net.parameters(), lr=0.05)
sched = torch.optim.lr_scheduler.LambdaLR(opt, lambda t: min(t / 5, 1))
# %% check
for t, x in enumerate(data):
    F.mse_loss(net(x), x[:, :1]).backward()
    opt.step()
    opt.zero_grad(set_to_none=False)
    sched.step()
    if t > 8:
        average.update_parameters(net)
update_bn(data, average)
print(F.mse_loss(average(data[0]), data[0, :, :1]).item())
