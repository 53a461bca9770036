"""A hook should let only the larger half of a layer's weights train; none of them does."""
# expect: zero-gradient
# needs: %gradcheck on

# %% setup
def protect(layer, percent):
    size = layer.weight.detach().abs()
    keep = size > size.max() * percent  # <- cause
    layer.weight.register_hook(lambda g: g * keep)  # <- cause

net = nn.Sequential(nn.Linear(6, 12), nn.Tanh(), nn.Linear(12, 1))
protect(net[0], 50)
# %% setup
x = torch.randn(40, 6)
opt = torch.optim.SGD(net.parameters(), lr=0.05)
# %% fixed setup
def protect(layer, percent):
    size = layer.weight.detach().abs()
    keep = size > size.quantile(percent / 100)
    layer.weight.register_hook(lambda g: g * keep)

net = nn.Sequential(nn.Linear(6, 12), nn.Tanh(), nn.Linear(12, 1))
protect(net[0], 50)
# %% fixed setup
x = torch.randn(40, 6)
opt = torch.optim.SGD(net.parameters(), lr=0.05)
# %% check
for epoch in range(12):
    opt.zero_grad()
    F.mse_loss(net(x), x[:, :1].abs()).backward()
    opt.step()
# %% proof
not net[0].weight.grad.any()
