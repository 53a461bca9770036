"""A max-norm guard keeps a classifier's head small; the run is fine for ages and then dies with an in-place error."""
# expect: saved-tensor-modified
# raises: modified by an inplace operation
# needs: --trace all

# %% setup
seeds = torch.randn(520, 6)
variety = (seeds @ torch.randn(6, 3)).argmax(1)
net = nn.Sequential(nn.Linear(6, 12), nn.Tanh(), nn.Linear(12, 3))

@torch.no_grad()
def keep_small(layer, limit=4.0):
    size = layer.weight.norm()
    if size > limit:
        layer.weight.mul_(limit / size)  # <- cause
# %% check
opt = torch.optim.Adam(net.parameters(), lr=1e-3)
for epoch in range(150):
    for rows in torch.randperm(520).split(32):
        opt.zero_grad()
        loss = F.cross_entropy(net(seeds[rows]), variety[rows])
        keep_small(net[2])  # <- cause
        loss.backward()
        opt.step()
    if epoch % 20 == 0:
        print(f"epoch {epoch}: loss {loss.item():.3f}, head {net[2].weight.norm().item():.2f}")
# %% fixed check
opt = torch.optim.Adam(net.parameters(), lr=1e-3)
for epoch in range(150):
    for rows in torch.randperm(520).split(32):
        opt.zero_grad()
        loss = F.cross_entropy(net(seeds[rows]), variety[rows])
        loss.backward()
        opt.step()
        keep_small(net[2])
    if epoch % 20 == 0:
        print(f"epoch {epoch}: loss {loss.item():.3f}, head {net[2].weight.norm().item():.2f}")
