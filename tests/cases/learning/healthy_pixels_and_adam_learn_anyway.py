"""The pixels are not divided, and Adam copes."""
# expect: none

# %% setup
y = torch.arange(96) % 3
X = (255 * torch.rand(3, 32))[y] + 10 * torch.randn(96, 32)
net = nn.Sequential(nn.Linear(32, 32), nn.ReLU(), nn.Linear(32, 3))
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.003)
for step in range(40):
    loss = F.cross_entropy(net(X), y)
    opt.zero_grad()
    loss.backward()
    opt.step()
