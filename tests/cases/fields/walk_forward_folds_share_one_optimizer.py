"""A fresh return model is trained for each walk-forward fold; only the first fold learns anything."""
# expect: not-in-optimizer

# %% setup
def fresh_model():
    return nn.Sequential(nn.Linear(5, 8), nn.Tanh(), nn.Linear(8, 1))

factors = torch.randn(160, 5)
excess = factors[:, :1] - 0.5 * factors[:, 1:2]
# %% check
model = fresh_model()
opt = torch.optim.Adam(model.parameters(), lr=0.03)
for fold in range(3):
    past, future = slice(0, 40 * (fold + 1)), slice(40 * (fold + 1), 40 * (fold + 2))
    if fold:
        model = fresh_model()
    curve = []
    for epoch in range(8):
        model.zero_grad()
        loss = F.mse_loss(model(factors[past]), excess[past])
        loss.backward()
        opt.step()
        curve.append(loss.item())
    with torch.no_grad():
        print(fold, F.mse_loss(model(factors[future]), excess[future]).item())
# %% fixed check
model = fresh_model()
opt = torch.optim.Adam(model.parameters(), lr=0.03)
for fold in range(3):
    past, future = slice(0, 40 * (fold + 1)), slice(40 * (fold + 1), 40 * (fold + 2))
    if fold:
        model = fresh_model()
        opt = torch.optim.Adam(model.parameters(), lr=0.03)
    curve = []
    for epoch in range(8):
        model.zero_grad()
        loss = F.mse_loss(model(factors[past]), excess[past])
        loss.backward()
        opt.step()
        curve.append(loss.item())
    with torch.no_grad():
        print(fold, F.mse_loss(model(factors[future]), excess[future]).item())
# %% proof
curve[0] == curve[-1]
