"""The accuracy is measured once before training, and the model stays in eval mode."""
# expect: wrong-train-mode

# %% setup
y = torch.arange(192) % 4
X = torch.randn(4, 8)[y] + 0.5 * torch.randn(192, 8)
# %% check
net = nn.Sequential(nn.Linear(8, 32), nn.ReLU(), nn.Dropout(0.5), nn.Linear(32, 4))
opt = torch.optim.Adam(net.parameters(), lr=0.01)
net.eval()  # <- cause
with torch.no_grad():
    print((net(X).argmax(1) == y).float().mean())
for epoch in range(20):
    loss = F.cross_entropy(net(X), y)  # <- cause
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% fixed check
net = nn.Sequential(nn.Linear(8, 32), nn.ReLU(), nn.Dropout(0.5), nn.Linear(32, 4))
opt = torch.optim.Adam(net.parameters(), lr=0.01)
net.eval()
with torch.no_grad():
    print((net(X).argmax(1) == y).float().mean())
net.train()
for epoch in range(20):
    loss = F.cross_entropy(net(X), y)
    opt.zero_grad()
    loss.backward()
    opt.step()
