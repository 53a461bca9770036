"""The fit is as good as the noise allows after a few steps, and the rate then decays to nothing."""
# expect: none

# %% setup
X = torch.randn(200, 3)
y = 0.7 * X[:, :1] + torch.randn(200, 1)
# %% check
net = nn.Linear(3, 1)
opt = torch.optim.SGD(net.parameters(), lr=0.3)
plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(opt, patience=2)
for step in range(100):
    loss = F.mse_loss(net(X), y)
    opt.zero_grad()
    loss.backward()
    opt.step()
    plateau.step(loss.item())
