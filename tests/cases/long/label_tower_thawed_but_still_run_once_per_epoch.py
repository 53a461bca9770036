"""Label vectors are computed once per epoch, which works until the label tower is unfrozen."""
# expect: graph-reused
# raises: backward through the graph a second time

# %% setup
x = torch.randn(310, 6)
y = (x @ torch.randn(6, 4) + 0.5 * torch.randn(310, 4)).argmax(1)
(x, x_val), (y, y_val) = x.split(250), y.split(250)
def batches(size=16):
    for rows in torch.randperm(len(x)).split(size):
        yield x[rows], y[rows]

descriptions = torch.randn(4, 5)
item_tower, label_tower = nn.Linear(6, 8), nn.Sequential(nn.Linear(5, 8), nn.Tanh(), nn.Linear(8, 8))
label_tower.requires_grad_(False)
# %% check
opt = torch.optim.Adam(item_tower.parameters(), lr=5e-3)
for epoch in range(110):
    if epoch == 92:
        label_tower.requires_grad_(True)
        opt.add_param_group({"params": label_tower.parameters(), "lr": 5e-4})
    label_vectors = F.normalize(label_tower(descriptions), dim=1)  # <- cause
    for xb, yb in batches():
        loss = F.cross_entropy(item_tower(xb) @ label_vectors.T, yb)
        opt.zero_grad()
        loss.backward()
        opt.step()
# %% fixed check
opt = torch.optim.Adam(item_tower.parameters(), lr=5e-3)
for epoch in range(110):
    if epoch == 92:
        label_tower.requires_grad_(True)
        opt.add_param_group({"params": label_tower.parameters(), "lr": 5e-4})
    for xb, yb in batches():
        label_vectors = F.normalize(label_tower(descriptions), dim=1)
        loss = F.cross_entropy(item_tower(xb) @ label_vectors.T, yb)
        opt.zero_grad()
        loss.backward()
        opt.step()
