"""The first layer learns by Oja's rule and only the readout by backpropagation."""
# expect: none

# %% setup
hebb, readout = nn.Linear(6, 3, bias=False), nn.Linear(3, 1)
opt = torch.optim.SGD(readout.parameters(), lr=0.05)
# %% check
for x in torch.randn(20, 16, 6):
    with torch.no_grad():
        y = hebb(x)
        hebb.weight += 0.02 * (y.T @ x - (y.T @ y).tril() @ hebb.weight) / len(x)
    opt.zero_grad()
    F.mse_loss(readout(y), x[:, :1]).backward()
    opt.step()
