"""A convolutional autoencoder rebuilds its own input."""
# expect: none

# %% setup
net = nn.Sequential(nn.Conv1d(2, 4, 4, 2, 1), nn.Tanh(), nn.ConvTranspose1d(4, 2, 4, 2, 1))
def batch_loss():
    x = torch.randn(16, 2, 16).cumsum(2) / 3
    return F.mse_loss(net(x), x)
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for step in range(40):
    loss = batch_loss()
    opt.zero_grad()
    loss.backward()
    opt.step()
