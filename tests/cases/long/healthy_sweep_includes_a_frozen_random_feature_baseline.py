"""The last run of an ablation trains only the readout on fixed random features, as a baseline."""
# expect: none

# %% setup
x = torch.randn(310, 5)
y = (x @ torch.randn(5, 1) / 2).tanh() + 0.1 * torch.randn(310, 1)
(x, x_val), (y, y_val) = x.split(250), y.split(250)
def batches(size=16):
    for rows in torch.randperm(len(x)).split(size):
        yield x[rows], y[rows]

def trial(lr, train_features):
    net = nn.Sequential(nn.Linear(5, 12), nn.Tanh(), nn.Linear(12, 1))
    net[0].requires_grad_(train_features)
    opt = torch.optim.SGD([p for p in net.parameters() if p.requires_grad], lr=lr, momentum=0.9)
    for _ in range(29):
        for xb, yb in batches():
            opt.zero_grad()
            F.mse_loss(net(xb), yb).backward()
            opt.step()
    with torch.inference_mode():
        return F.mse_loss(net(x_val), y_val).item()
# %% check
results = {setting: trial(*setting) for setting in [(0.003, True), (0.01, True), (0.05, True), (0.01, False)]}
print(results)
