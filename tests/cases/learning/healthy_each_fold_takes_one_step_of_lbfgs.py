"""One step of L-BFGS fits a whole model, so each fold gets a new one."""
# expect: none

# %% setup
X = torch.randn(160, 5)
y = X @ torch.tensor([1.0, -2, 0.5, 0, 1]) + 0.1 * torch.randn(160)
# %% check
for rows in torch.arange(160).chunk(4):
    net = nn.Linear(5, 1)
    opt = torch.optim.LBFGS(net.parameters(), max_iter=5)
    def closure():
        opt.zero_grad()
        loss = F.mse_loss(net(X[rows])[:, 0], y[rows])
        loss.backward()
        return loss
    opt.step(closure)
