"""A loss scaler takes over late, together with two-batch accumulation; raw gradients jump by the scale."""
# expect: none

# %% setup
x = torch.randn(310, 6)
y = (x @ torch.randn(6, 1) / 2).tanh() + 0.1 * torch.randn(310, 1)
(x, x_val), (y, y_val) = x.split(250), y.split(250)
def batches(size=16):
    for rows in torch.randperm(len(x)).split(size):
        yield x[rows], y[rows]

net = nn.Sequential(nn.Linear(6, 10), nn.Tanh(), nn.Linear(10, 1))
# %% check
opt = torch.optim.SGD(net.parameters(), lr=0.05)
scaler, window = torch.amp.GradScaler("cpu", enabled=False), 1
for epoch in range(122):
    if epoch == 86:
        scaler, window = torch.amp.GradScaler("cpu", init_scale=2.0 ** 14, growth_interval=40), 2
    for index, (xb, yb) in enumerate(batches(), 1):
        scaler.scale(F.mse_loss(net(xb), yb) / window).backward()
        if index % window == 0:
            scaler.unscale_(opt)
            nn.utils.clip_grad_norm_(net.parameters(), 1.0)
            scaler.step(opt)
            scaler.update()
            opt.zero_grad()
