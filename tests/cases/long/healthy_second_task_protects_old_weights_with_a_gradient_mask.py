"""For a second task, the first task's large weights are protected by zeroing their gradients in a hook."""
# expect: none

# %% setup
x = torch.randn(310, 6)
y = (x @ torch.randn(6, 2) / 2).tanh() + 0.1 * torch.randn(310, 2)
(x, x_val), (y, y_val) = x.split(250), y.split(250)
def batches(size=16):
    for rows in torch.randperm(len(x)).split(size):
        yield x[rows], y[rows]

trunk, heads = nn.Linear(6, 12, bias=False), [nn.Linear(12, 1), nn.Linear(12, 1)]
# %% check
for task, epochs in enumerate([86, 34]):
    if task == 1:
        size = trunk.weight.detach().abs()
        free = size < size.quantile(0.3)
        trunk.weight.data[free] = 0
        handle = trunk.weight.register_hook(lambda grad: grad * free)
    opt = torch.optim.Adam([trunk.weight, *heads[task].parameters()], lr=4e-3)
    for _ in range(epochs):
        for xb, yb in batches():
            opt.zero_grad()
            F.mse_loss(heads[task](trunk(xb).tanh())[:, 0], yb[:, task]).backward()
            opt.step()
handle.remove()
