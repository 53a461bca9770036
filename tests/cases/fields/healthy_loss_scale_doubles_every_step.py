"""Gradients are scaled by 2**16 for the backward pass and unscaled before a clipped step."""
# expect: none

# %% setup
net, x = nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 1)), torch.randn(20, 4)
opt = torch.optim.SGD(net.parameters(), lr=0.05)
scaler = torch.amp.GradScaler("cpu", init_scale=2.0 ** 16, growth_interval=1)
# %% check
for step in range(20):
    opt.zero_grad()
    scaler.scale(F.mse_loss(net(x), x[:, :1])).backward()
    scaler.unscale_(opt)
    nn.utils.clip_grad_norm_(net.parameters(), 1.0)
    scaler.step(opt)
    scaler.update()
print(scaler.get_scale())
