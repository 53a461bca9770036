"""The learning rate should shrink in the last epochs; instead the loss climbs by many orders of magnitude."""
# expect: exploding-gradient | learning-rate-too-high

# %% setup
x = torch.randn(250, 6)
y = x @ torch.randn(6, 1) + 0.2 * torch.randn(250, 1)
def batches(size=16):
    for rows in torch.randperm(len(x)).split(size):
        yield x[rows], y[rows]

model = nn.Linear(6, 1)

def rate(epoch):
    return 0.1 if epoch < 80 else 0.1 / 0.92 ** (epoch - 80)
# %% fixed setup
x = torch.randn(250, 6)
y = x @ torch.randn(6, 1) + 0.2 * torch.randn(250, 1)
def batches(size=16):
    for rows in torch.randperm(len(x)).split(size):
        yield x[rows], y[rows]

model = nn.Linear(6, 1)

def rate(epoch):
    return 0.1 if epoch < 80 else 0.1 * 0.92 ** (epoch - 80)
# %% check
opt = torch.optim.SGD(model.parameters(), lr=rate(0))
for epoch in range(108):
    opt.param_groups[0]["lr"] = rate(epoch)
    for xb, yb in batches():
        loss = F.mse_loss(model(xb), yb)
        opt.zero_grad()
        loss.backward()
        opt.step()
    if epoch % 6 == 5:
        print(epoch, f"{loss.item():.3g}")
# %% proof
1e8 < loss.item() < float("inf")
