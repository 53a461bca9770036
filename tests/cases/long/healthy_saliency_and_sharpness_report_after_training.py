"""After training, input gradients and a Hessian trace are measured, with backward passes and no steps."""
# expect: none

# %% setup
x = torch.randn(310, 5)
y = (x @ torch.randn(5, 3) + 0.5 * torch.randn(310, 3)).argmax(1)
(x, x_val), (y, y_val) = x.split(250), y.split(250)
def batches(size=16):
    for rows in torch.randperm(len(x)).split(size):
        yield x[rows], y[rows]

net = nn.Sequential(nn.Linear(5, 10), nn.Tanh(), nn.Linear(10, 3))
# %% check
opt = torch.optim.Adam(net.parameters(), lr=4e-3)
for epoch in range(102):
    for xb, yb in batches():
        opt.zero_grad()
        F.cross_entropy(net(xb), yb).backward()
        opt.step()
importance, trace, weight = torch.zeros(5), 0.0, net[0].weight
for row in x_val:
    probe = row.clone().requires_grad_()
    net.zero_grad()
    net(probe).max().backward()
    importance += probe.grad.abs()
(slope,) = torch.autograd.grad(F.cross_entropy(net(x), y), weight, create_graph=True)
for _ in range(30):
    signs = torch.randn_like(weight).sign()
    trace += (torch.autograd.grad(slope, weight, signs, retain_graph=True)[0] * signs).sum().item() / 30
print(importance / len(x_val), trace)
