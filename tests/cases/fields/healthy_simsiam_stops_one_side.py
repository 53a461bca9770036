"""Each view predicts the other's detached projection."""
# expect: none

# %% setup
f = nn.Sequential(nn.Linear(8, 16), nn.ReLU(), nn.Linear(16, 6))
h = nn.Sequential(nn.Linear(6, 4), nn.Tanh(), nn.Linear(4, 6))
opt = torch.optim.SGD([{"params": f.parameters()}, {"params": h.parameters(), "lr": 0.1}], lr=0.03)
D = lambda p, z: -F.cosine_similarity(p, z.data).mean()
# %% check
for x in torch.randn(12, 16, 8):
    z1, z2 = f(F.dropout(x, 0.2)), f(F.dropout(x, 0.2))
    opt.zero_grad()
    (D(h(z1), z2) / 2 + D(h(z2), z1) / 2).backward()
    opt.step()
