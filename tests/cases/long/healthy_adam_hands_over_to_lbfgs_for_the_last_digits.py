"""A spring curve is fitted by Adam on minibatches and finished by L-BFGS, which calls its closure many times a step."""
# expect: none

# %% setup
stretch = torch.linspace(-1, 1, 150, dtype=torch.float64)[:, None]
force = stretch + 0.7 * stretch ** 3
net = nn.Sequential(nn.Linear(1, 10), nn.Tanh(), nn.Linear(10, 1)).double()
# %% check
adam = torch.optim.Adam(net.parameters(), lr=5e-3)
for epoch in range(330):
    for rows in torch.randperm(150).split(32):
        adam.zero_grad()
        F.mse_loss(net(stretch[rows]), force[rows]).backward()
        adam.step()
lbfgs = torch.optim.LBFGS(net.parameters(), max_iter=10, history_size=10, line_search_fn="strong_wolfe")

def closure():
    lbfgs.zero_grad()
    loss = F.mse_loss(net(stretch), force)
    loss.backward()
    return loss

curve = [lbfgs.step(closure).item() for _ in range(25)]
print(f"{curve[0]:.2e} -> {curve[-1]:.2e}")
