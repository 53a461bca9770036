"""One magnitude threshold prunes all layers late in training; it empties the small output layer and learning ends."""
# expect: zero-gradient
# verdict: not-learning
# severity: note

# %% setup
x = torch.randn(250, 8)
y = 0.02 * (x @ torch.randn(8, 1) / 3).tanh()
def batches(size=16):
    for rows in torch.randperm(len(x)).split(size):
        yield x[rows], y[rows]

class Masked(nn.Linear):
    def __init__(self, *sizes):
        super().__init__(*sizes)
        self.register_buffer("mask", torch.ones_like(self.weight))

    def forward(self, rows):
        return F.linear(rows, self.weight * self.mask, self.bias)  # <- cause

@torch.no_grad()
def prune(layers, share):
    limit = torch.cat([layer.weight.flatten() for layer in layers]).abs().quantile(share)  # <- cause
    for layer in layers:
        layer.mask.copy_(layer.weight.abs() > limit)  # <- cause

net = nn.Sequential(Masked(8, 12), nn.Tanh(), Masked(12, 1))
nn.init.normal_(net[2].weight, std=0.01)
# %% fixed setup
x = torch.randn(250, 8)
y = 0.02 * (x @ torch.randn(8, 1) / 3).tanh()
def batches(size=16):
    for rows in torch.randperm(len(x)).split(size):
        yield x[rows], y[rows]

class Masked(nn.Linear):
    def __init__(self, *sizes):
        super().__init__(*sizes)
        self.register_buffer("mask", torch.ones_like(self.weight))

    def forward(self, rows):
        return F.linear(rows, self.weight * self.mask, self.bias)

@torch.no_grad()
def prune(layers, share):
    for layer in layers:
        limit = layer.weight.abs().quantile(share)
        layer.mask.copy_(layer.weight.abs() > limit)

net = nn.Sequential(Masked(8, 12), nn.Tanh(), Masked(12, 1))
nn.init.normal_(net[2].weight, std=0.01)
# %% check
opt = torch.optim.SGD(net.parameters(), lr=0.03)
for epoch in range(115):
    if epoch == 88:
        prune([net[0], net[2]], 0.75)  # <- cause
    for xb, yb in batches():
        opt.zero_grad()
        F.mse_loss(net(xb), yb).backward()
        opt.step()
# %% proof
net[0].weight.grad.abs().sum() == 0 and net[2].weight.grad.abs().sum() == 0
