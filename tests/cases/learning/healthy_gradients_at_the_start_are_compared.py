"""Many fresh networks get one backward pass each, and then one is trained."""
# expect: none

# %% setup
y = torch.arange(192) % 4
X = torch.randn(4, 8)[y] + 0.5 * torch.randn(192, 8)
# %% check
sizes = []
for trial in range(6):
    net = nn.Sequential(nn.Linear(8, 24), nn.ReLU(), nn.Linear(24, 4))
    F.cross_entropy(net(X), y).backward()
    sizes.append(net[0].weight.grad.norm().item())
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for step in range(10):
    loss = F.cross_entropy(net(X), y)
    opt.zero_grad()
    loss.backward()
    opt.step()
