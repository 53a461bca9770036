"""After cross-validation a fresh model is fitted on all the rows; it ends exactly as it began."""
# expect: not-in-optimizer

# %% setup
x = torch.randn(310, 5)
y = (x @ torch.randn(5, 1) / 2).tanh() + 0.1 * torch.randn(310, 1)
(x, x_val), (y, y_val) = x.split(250), y.split(250)

def build():
    return nn.Sequential(nn.Linear(5, 10), nn.Tanh(), nn.Linear(10, 1))

def fit(model, opt, rows, epochs):
    for _ in range(epochs):
        for part in rows[torch.randperm(len(rows))].split(16):
            model.zero_grad()
            F.mse_loss(model(x[part]), y[part]).backward()
            opt.step()
# %% check
everything, errors = torch.arange(250), []
for fold in range(5):
    held = everything % 5 == fold
    model = build()
    opt = torch.optim.Adam(model.parameters(), lr=5e-3)
    fit(model, opt, everything[~held], 22)
    with torch.no_grad():
        errors.append(F.mse_loss(model(x[held]), y[held]).item())
final = build()
initial = final[0].weight.detach().clone()
fit(final, opt, everything, 22)
# %% fixed check
everything, errors = torch.arange(250), []
for fold in range(5):
    held = everything % 5 == fold
    model = build()
    opt = torch.optim.Adam(model.parameters(), lr=5e-3)
    fit(model, opt, everything[~held], 22)
    with torch.no_grad():
        errors.append(F.mse_loss(model(x[held]), y[held]).item())
final = build()
initial = final[0].weight.detach().clone()
opt = torch.optim.Adam(final.parameters(), lr=5e-3)
fit(final, opt, everything, 22)
# %% proof
torch.equal(initial, final[0].weight)
