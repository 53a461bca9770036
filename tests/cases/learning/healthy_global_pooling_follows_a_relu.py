"""Network in network: the class maps are rectified, and then averaged."""
# expect: none

# %% setup
y = torch.arange(96) % 3
X = torch.randn(3, 2, 8, 8)[y] + 0.5 * torch.randn(96, 2, 8, 8)
net = nn.Sequential(nn.Conv2d(2, 8, 3), nn.ReLU(), nn.Conv2d(8, 3, 3), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten())
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for step in range(10):
    loss = F.cross_entropy(net(X), y)
    opt.zero_grad()
    loss.backward()
    opt.step()
