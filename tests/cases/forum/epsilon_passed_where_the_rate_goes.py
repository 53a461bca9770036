"""My training function runs and nothing is learnt."""
# expect: learning-rate-too-low

# %% setup
x = torch.linspace(-2, 2, 64)[:, None]
y = x ** 2
net = nn.Sequential(nn.Linear(1, 24), nn.Tanh(), nn.Linear(24, 1))
def train(net, lr, eps, steps=60):
    opt = torch.optim.Adam(net.parameters(), lr=lr, eps=eps)  # <- cause
    curve = []
    for _ in range(steps):
        loss = F.mse_loss(net(x), y)
        opt.zero_grad()
        loss.backward()
        opt.step()
        curve.append(loss.item())
    return curve
# %% check
curve = train(net, 1e-8, 1e-2)  # <- cause
# %% fixed check
curve = train(net, 1e-2, 1e-8)
# %% proof
curve[-1] > 0.95 * curve[0]
