"""One optimizer lowers the Lagrangian, and another raises it."""
# expect: none

# %% setup
X = torch.randn(160, 5)
y = X @ torch.tensor([1.0, -2, 0.5, 0, 1]) + 0.1 * torch.randn(160)
# %% check
net, multiplier = nn.Linear(5, 1), torch.zeros((), requires_grad=True)
down, up = torch.optim.SGD(net.parameters(), lr=0.001), torch.optim.SGD([multiplier], lr=0.5, maximize=True)
for step in range(25):
    lagrangian = F.mse_loss(net(X)[:, 0], y) + multiplier * (net.weight.sum() - 3)
    down.zero_grad()
    up.zero_grad()
    lagrangian.backward()
    down.step()
    up.step()
