"""Soft feature gates are learned, then frozen and thresholded so that the network adapts to the final selection."""
# expect: none

# %% setup
x = torch.randn(250, 8)
y = (x[:, :1] - x[:, 3:4]).tanh() + 0.05 * torch.randn(250, 1)
def batches(size=16):
    for rows in torch.randperm(len(x)).split(size):
        yield x[rows], y[rows]

gates, net = nn.Parameter(torch.zeros(8)), nn.Sequential(nn.Linear(8, 8), nn.Tanh(), nn.Linear(8, 1))
# %% check
opt = torch.optim.Adam([gates, *net.parameters()], lr=5e-3)
for epoch in range(112):
    final = epoch >= 86
    gates.requires_grad_(not final)
    for xb, yb in batches():
        keep = (gates >= gates.topk(2).values[-1]).float() if final else gates.sigmoid()
        loss = F.mse_loss(net(xb * keep), yb) + 0.005 * keep.sum()
        opt.zero_grad()
        loss.backward()
        opt.step()
print(keep)
