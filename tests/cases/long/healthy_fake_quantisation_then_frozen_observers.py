"""Quantisation-aware training starts late with PyTorch's fake-quantise op, and the ranges are later frozen."""
# expect: none

# %% setup
x = torch.randn(310, 6)
y = (x @ torch.randn(6, 3) + 0.5 * torch.randn(310, 3)).argmax(1)
(x, x_val), (y, y_val) = x.split(250), y.split(250)
def batches(size=16):
    for rows in torch.randperm(len(x)).split(size):
        yield x[rows], y[rows]

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.last = nn.Linear(6, 12), nn.Linear(12, 3)
        self.register_buffer("peak", torch.tensor(1.0))

    def forward(self, rows, quantise, observe):
        hidden = self.first(rows).relu()
        if observe:
            self.peak.lerp_(hidden.detach().max(), 0.05)
        if quantise:
            hidden = torch.fake_quantize_per_tensor_affine(hidden, self.peak.item() / 15, 0, 0, 15)
        return self.last(hidden)

net = Net()
# %% check
opt = torch.optim.SGD(net.parameters(), lr=0.03, momentum=0.9)
for epoch in range(118):
    for xb, yb in batches():
        opt.zero_grad()
        F.cross_entropy(net(xb, quantise=epoch >= 85, observe=epoch < 102), yb).backward()
        opt.step()
