"""A calibration only has to be within tolerance; once every point is, the loss and the gradients are exactly zero."""
# expect: none

# %% setup
x = torch.randn(250, 3)
y = x @ torch.tensor([[1.2], [-0.7], [0.4]]) + 0.3
def batches(size=16):
    for rows in torch.randperm(len(x)).split(size):
        yield x[rows], y[rows]

gauge = nn.Linear(3, 1)
# %% check
opt = torch.optim.Adam(gauge.parameters(), lr=9e-4)
for epoch in range(140):
    worst = 0.0
    for xb, yb in batches():
        loss = F.relu((gauge(xb) - yb).abs() - 0.05).mean()
        opt.zero_grad()
        loss.backward()
        opt.step()
        worst = max(worst, loss.item())
    if epoch % 20 == 19:
        print(epoch, worst)
