"""An autoencoder with no activation is principal component analysis."""
# expect: none

# %% setup
X = torch.randn(128, 8)
net = nn.Sequential(nn.Linear(8, 2), nn.Linear(2, 8))
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for step in range(60):
    loss = F.mse_loss(net(X), X)
    opt.zero_grad()
    loss.backward()
    opt.step()
