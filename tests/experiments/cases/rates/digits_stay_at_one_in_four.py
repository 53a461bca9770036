"""A small convolutional net answers with one class for every picture."""
# expect: learning-rate-too-high

# %% setup
kind = torch.arange(192) % 4
pictures = torch.randn(4, 1, 8, 8)[kind] + torch.randn(192, 1, 8, 8)
loader = torch.utils.data.DataLoader(list(zip(pictures, kind)), batch_size=32, shuffle=True)
# %% check
net = nn.Sequential(nn.Conv2d(1, 6, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(54, 24), nn.ReLU(), nn.Linear(24, 4))
optimizer = torch.optim.Adam(net.parameters(), lr=0.5)  # <- cause
for epoch in range(10):
    for x, y in loader:
        optimizer.zero_grad()
        F.cross_entropy(net(x), y).backward()
        optimizer.step()
# %% fixed check
net = nn.Sequential(nn.Conv2d(1, 6, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(54, 24), nn.ReLU(), nn.Linear(24, 4))
optimizer = torch.optim.Adam(net.parameters(), lr=0.005)
for epoch in range(10):
    for x, y in loader:
        optimizer.zero_grad()
        F.cross_entropy(net(x), y).backward()
        optimizer.step()
# %% proof
not F.cross_entropy(net(pictures), kind) < 0.6
