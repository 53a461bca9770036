"""A Lookahead wrapper is put round the optimizer late; every fifth step it rewrites the weights in place."""
# expect: none

# %% setup
x = torch.randn(310, 5)
y = (x @ torch.randn(5, 1) / 2).tanh() + 0.1 * torch.randn(310, 1)
(x, x_val), (y, y_val) = x.split(250), y.split(250)
def batches(size=16):
    for rows in torch.randperm(len(x)).split(size):
        yield x[rows], y[rows]

class Lookahead:
    def __init__(self, inner):
        self.inner, self.count = inner, 0
        self.pairs = [(p, p.detach().clone()) for group in inner.param_groups for p in group["params"]]

    def zero_grad(self):
        self.inner.zero_grad()

    def step(self):
        self.inner.step()
        self.count += 1
        if self.count % 5 == 0:
            for fast, slow in self.pairs:
                slow.lerp_(fast.data, 0.5)
                fast.data.copy_(slow)

net = nn.Sequential(nn.Linear(5, 10), nn.Tanh(), nn.Linear(10, 1))
# %% check
opt = torch.optim.Adam(net.parameters(), lr=5e-3)
for epoch in range(115):
    if epoch == 86:
        opt = Lookahead(opt)
    for xb, yb in batches():
        opt.zero_grad()
        F.mse_loss(net(xb), yb).backward()
        opt.step()
