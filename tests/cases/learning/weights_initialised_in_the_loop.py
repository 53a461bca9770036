"""The call of apply was indented along with the loop."""
# expect: reset-every-step

# %% setup
y = torch.arange(192) % 4
X = torch.randn(4, 8)[y] + 0.5 * torch.randn(192, 8)
net = nn.Sequential(nn.Linear(8, 24), nn.ReLU(), nn.Linear(24, 4))
def init(layer):
    if isinstance(layer, nn.Linear):
        nn.init.xavier_uniform_(layer.weight)  # <- cause
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for epoch in range(30):
    net.apply(init)  # <- cause
    loss = F.cross_entropy(net(X), y)
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% fixed check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
net.apply(init)
for epoch in range(30):
    loss = F.cross_entropy(net(X), y)
    opt.zero_grad()
    loss.backward()
    opt.step()
