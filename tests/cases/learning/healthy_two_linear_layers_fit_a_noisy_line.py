"""The data is linear and noisy, so a model with no activation does as well as any."""
# expect: none

# %% setup
X = torch.randn(300, 4)
y = 0.8 * X[:, :1] + torch.randn(300, 1)
net = nn.Sequential(nn.Linear(4, 8), nn.Linear(8, 1))
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for step in range(80):
    loss = F.mse_loss(net(X), y)
    opt.zero_grad()
    loss.backward()
    opt.step()
