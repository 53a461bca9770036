"""A diatomic potential is trained on energies and forces, but the force weight makes no difference to the result."""
# expect: missing-create-graph

# %% setup
curve = nn.Sequential(nn.Linear(1, 16), nn.Softplus(), nn.Linear(16, 1))
r = torch.linspace(0.8, 2.5, 30)[:, None]
decay = torch.exp(-(r - 1.2))
morse_e, morse_f = (1 - decay) ** 2, -2 * (1 - decay) * decay

def predict(distance):
    distance = distance.clone().requires_grad_()
    energy = curve(distance)
    slope, = torch.autograd.grad(energy, distance, torch.ones_like(energy), retain_graph=True)  # <- cause
    return {"energy": energy, "force": -slope}
# %% fixed setup
curve = nn.Sequential(nn.Linear(1, 16), nn.Softplus(), nn.Linear(16, 1))
r = torch.linspace(0.8, 2.5, 30)[:, None]
decay = torch.exp(-(r - 1.2))
morse_e, morse_f = (1 - decay) ** 2, -2 * (1 - decay) * decay

def predict(distance):
    distance = distance.clone().requires_grad_()
    energy = curve(distance)
    slope, = torch.autograd.grad(energy, distance, torch.ones_like(energy), create_graph=True)
    return {"energy": energy, "force": -slope}
# %% check
opt = torch.optim.Adam(curve.parameters(), lr=0.01)
for epoch in range(12):
    out = predict(r)
    e_loss, f_loss = F.mse_loss(out["energy"], morse_e), F.mse_loss(out["force"], morse_f)
    opt.zero_grad()
    (e_loss + 50 * f_loss).backward()
    opt.step()
print(e_loss.item(), f_loss.item())
# %% proof
not f_loss.requires_grad
