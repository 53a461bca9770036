"""The first layer's gradient norm is logged every epoch; the log line fails in the epoch that prunes the layer."""
# expect: non-leaf-grad
# raises: 'NoneType' object has no attribute 'norm'

# %% setup
from torch.nn.utils import prune

x = torch.randn(310, 8)
y = (x @ torch.randn(8, 3) + 0.5 * torch.randn(310, 3)).argmax(1)
(x, x_val), (y, y_val) = x.split(250), y.split(250)
def batches(size=16):
    for rows in torch.randperm(len(x)).split(size):
        yield x[rows], y[rows]

net = nn.Sequential(nn.Linear(8, 12), nn.Tanh(), nn.Linear(12, 3))
# %% check
opt = torch.optim.SGD(net.parameters(), lr=0.05, momentum=0.9)
norms = []
for epoch in range(110):
    if epoch == 90:
        prune.l1_unstructured(net[0], "weight", amount=0.5)  # <- cause
    for xb, yb in batches():
        opt.zero_grad()
        F.cross_entropy(net(xb), yb).backward()
        opt.step()
    norms.append(net[0].weight.grad.norm().item())  # <- cause
# %% fixed check
opt = torch.optim.SGD(net.parameters(), lr=0.05, momentum=0.9)
norms = []
for epoch in range(110):
    if epoch == 90:
        prune.l1_unstructured(net[0], "weight", amount=0.5)
    for xb, yb in batches():
        opt.zero_grad()
        F.cross_entropy(net(xb), yb).backward()
        opt.step()
    norms.append(getattr(net[0], "weight_orig", net[0].weight).grad.norm().item())
