"""Adversarial epochs follow clean ones on 8-bit images; the first attack fails before it starts."""
# expect: integer-requires-grad
# raises: floating point

# %% setup
x = torch.randint(256, (250, 9), dtype=torch.uint8)
y = (x[:, :4].sum(1) > x[:, 5:].sum(1)).long()
def batches(size=16):
    for rows in torch.randperm(len(x)).split(size):
        yield x[rows], y[rows]

net = nn.Sequential(nn.Linear(9, 10), nn.Tanh(), nn.Linear(10, 2))

def loss_of(pixels, labels):
    return F.cross_entropy(net(pixels / 127.5 - 1), labels)

def attack(pixels, labels):
    probe = pixels.clone().requires_grad_(True)  # <- cause
    (slope,) = torch.autograd.grad(loss_of(probe, labels), probe)
    return (probe.detach() + 4 * slope.sign()).clamp(0, 255)
# %% fixed setup
x = torch.randint(256, (250, 9), dtype=torch.uint8)
y = (x[:, :4].sum(1) > x[:, 5:].sum(1)).long()
def batches(size=16):
    for rows in torch.randperm(len(x)).split(size):
        yield x[rows], y[rows]

net = nn.Sequential(nn.Linear(9, 10), nn.Tanh(), nn.Linear(10, 2))

def loss_of(pixels, labels):
    return F.cross_entropy(net(pixels / 127.5 - 1), labels)

def attack(pixels, labels):
    probe = pixels.float().requires_grad_(True)
    (slope,) = torch.autograd.grad(loss_of(probe, labels), probe)
    return (probe.detach() + 4 * slope.sign()).clamp(0, 255)
# %% check
opt = torch.optim.SGD(net.parameters(), lr=0.05, momentum=0.8)
for epoch in range(108):
    for xb, yb in batches():
        if epoch >= 90:
            xb = attack(xb, yb)
        opt.zero_grad()
        loss_of(xb, yb).backward()
        opt.step()
