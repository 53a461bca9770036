"""A coin classifier is loaded with the helper written for deployment, and then trained further."""
# expect: nothing-requires-grad
# raises: does not require grad

# %% setup
def load_for_serving():
    net = nn.Sequential(nn.Linear(9, 12), nn.ReLU(), nn.Linear(12, 4))
    return net.eval().requires_grad_(False)  # <- cause

model, coins = load_for_serving(), torch.randn(24, 9)
# %% check
model.train()
opt = torch.optim.Adam(model.parameters(), lr=0.01)
for epoch in range(5):
    opt.zero_grad()
    F.cross_entropy(model(coins), torch.arange(24) % 4).backward()
    opt.step()
# %% fixed check
model.train()
model.requires_grad_(True)
opt = torch.optim.Adam(model.parameters(), lr=0.01)
for epoch in range(5):
    opt.zero_grad()
    F.cross_entropy(model(coins), torch.arange(24) % 4).backward()
    opt.step()
