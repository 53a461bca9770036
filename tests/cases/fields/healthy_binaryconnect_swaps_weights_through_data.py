"""BinaryConnect puts signs into the weights for the forward and backward pass and restores the real values before the step."""
# expect: none

# %% setup
net = nn.Sequential(nn.Linear(8, 12, bias=False), nn.BatchNorm1d(12), nn.Hardtanh(), nn.Linear(12, 3))
x = torch.randn(32, 8)
y = x[:, :3].argmax(1)
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for epoch in range(10):
    real = net[0].weight.data.clone()
    net[0].weight.data.copy_(real.sign())
    loss = F.cross_entropy(net(x), y)
    opt.zero_grad()
    loss.backward()
    net[0].weight.data.copy_(real)
    opt.step()
    net[0].weight.data.clamp_(-1, 1)
print(loss.item())
