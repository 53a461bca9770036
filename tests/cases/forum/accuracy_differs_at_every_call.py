"""The same test set gives another score each time."""
# expect: wrong-train-mode

# %% setup
X = torch.randn(240, 8)
y = X[:, :3].argmax(1)
model = nn.Sequential(nn.Linear(8, 32), nn.ReLU(), nn.Dropout(0.5), nn.Linear(32, 3))
def test(model):
    with torch.no_grad():
        out = model(X[160:])  # <- cause
        return F.cross_entropy(out, y[160:]).item(), (out.argmax(1) == y[160:]).float().mean().item()
# %% check
opt = torch.optim.Adam(model.parameters(), lr=0.01)
for epoch in range(30):
    model.train()
    opt.zero_grad()
    F.cross_entropy(model(X[:160]), y[:160]).backward()
    opt.step()
    if epoch % 10 == 9:
        print(test(model))  # <- cause
# %% fixed setup
X = torch.randn(240, 8)
y = X[:, :3].argmax(1)
model = nn.Sequential(nn.Linear(8, 32), nn.ReLU(), nn.Dropout(0.5), nn.Linear(32, 3))
def test(model):
    model.eval()
    with torch.no_grad():
        out = model(X[160:])
        return F.cross_entropy(out, y[160:]).item(), (out.argmax(1) == y[160:]).float().mean().item()
# %% proof
test(model) != test(model)
