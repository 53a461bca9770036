"""A quantisation-aware finish should let the weights adapt to four bits; only the biases move during it."""
# expect: graph-detached

# %% setup
x = torch.randn(310, 6)
y = (x @ torch.randn(6, 3) + 0.5 * torch.randn(310, 3)).argmax(1)
(x, x_val), (y, y_val) = x.split(250), y.split(250)
def batches(size=16):
    for rows in torch.randperm(len(x)).split(size):
        yield x[rows], y[rows]

class QuantLinear(nn.Linear):
    bits = None

    def forward(self, rows):
        if self.bits is None:
            return F.linear(rows, self.weight, self.bias)
        w = self.weight.data  # <- cause
        scale = w.detach().abs().max() / (2 ** (self.bits - 1) - 1)
        snapped = w + ((w / scale).round() * scale - w).detach()  # <- cause
        return F.linear(rows, snapped, self.bias)

net = nn.Sequential(QuantLinear(6, 12), nn.ReLU(), QuantLinear(12, 3))
# %% fixed setup
x = torch.randn(310, 6)
y = (x @ torch.randn(6, 3) + 0.5 * torch.randn(310, 3)).argmax(1)
(x, x_val), (y, y_val) = x.split(250), y.split(250)
def batches(size=16):
    for rows in torch.randperm(len(x)).split(size):
        yield x[rows], y[rows]

class QuantLinear(nn.Linear):
    bits = None

    def forward(self, rows):
        if self.bits is None:
            return F.linear(rows, self.weight, self.bias)
        w = self.weight
        scale = w.detach().abs().max() / (2 ** (self.bits - 1) - 1)
        snapped = w + ((w / scale).round() * scale - w).detach()
        return F.linear(rows, snapped, self.bias)

net = nn.Sequential(QuantLinear(6, 12), nn.ReLU(), QuantLinear(12, 3))
# %% check
opt = torch.optim.SGD(net.parameters(), lr=0.05, momentum=0.9)
schedule = torch.optim.lr_scheduler.MultiStepLR(opt, [60, 90], gamma=0.3)
for epoch in range(120):
    if epoch == 90:
        net[0].bits = net[2].bits = 4
        float_weights = net[0].weight.detach().clone()
    for xb, yb in batches():
        opt.zero_grad()
        F.cross_entropy(net(xb), yb).backward()
        opt.step()
    schedule.step()
# %% proof
torch.equal(float_weights, net[0].weight)
