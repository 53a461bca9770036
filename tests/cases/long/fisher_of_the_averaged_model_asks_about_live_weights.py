"""After training with weight averaging, the Fisher diagonal of the averaged model is wanted; autograd refuses."""
# expect: input-not-in-graph
# raises: not have been used in the graph

# %% setup
from torch.optim.swa_utils import SWALR, AveragedModel

x = torch.randn(310, 5)
y = (x @ torch.randn(5, 3) + 0.5 * torch.randn(310, 3)).argmax(1)
(x, x_val), (y, y_val) = x.split(250), y.split(250)
def batches(size=16):
    for rows in torch.randperm(len(x)).split(size):
        yield x[rows], y[rows]

net = nn.Sequential(nn.Linear(5, 10), nn.Tanh(), nn.Linear(10, 3))
# %% check
opt = torch.optim.SGD(net.parameters(), lr=0.1)
averaged, anneal = AveragedModel(net), SWALR(opt, swa_lr=0.03, anneal_epochs=5)
for epoch in range(105):
    for xb, yb in batches():
        opt.zero_grad()
        F.cross_entropy(net(xb), yb).backward()
        opt.step()
    if epoch >= 80:
        averaged.update_parameters(net)
        anneal.step()
weights = list(net.parameters())  # <- cause
fisher = [torch.zeros_like(w) for w in weights]
for row, label in zip(x_val.split(1), y_val.split(1)):
    grads = torch.autograd.grad(F.cross_entropy(averaged(row), label), weights)  # <- cause
    fisher = [f + g.square() / len(x_val) for f, g in zip(fisher, grads)]
print([round(f.sum().item(), 3) for f in fisher])
# %% fixed check
opt = torch.optim.SGD(net.parameters(), lr=0.1)
averaged, anneal = AveragedModel(net), SWALR(opt, swa_lr=0.03, anneal_epochs=5)
for epoch in range(105):
    for xb, yb in batches():
        opt.zero_grad()
        F.cross_entropy(net(xb), yb).backward()
        opt.step()
    if epoch >= 80:
        averaged.update_parameters(net)
        anneal.step()
weights = list(averaged.parameters())
fisher = [torch.zeros_like(w) for w in weights]
for row, label in zip(x_val.split(1), y_val.split(1)):
    grads = torch.autograd.grad(F.cross_entropy(averaged(row), label), weights)
    fisher = [f + g.square() / len(x_val) for f, g in zip(fisher, grads)]
print([round(f.sum().item(), 3) for f in fisher])
