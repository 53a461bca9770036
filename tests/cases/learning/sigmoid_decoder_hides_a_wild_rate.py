"""Behind the last sigmoid the error cannot leap, and it never falls again."""
# expect: learning-rate-too-high

# %% setup
X = torch.rand(64, 12) ** 3
# %% check
net = nn.Sequential(nn.Linear(12, 8), nn.Tanh(), nn.Linear(8, 12), nn.Sigmoid())
opt = torch.optim.Adam(net.parameters(), lr=50)  # <- cause
for step in range(25):
    loss = F.mse_loss(net(X), X)
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% fixed check
net = nn.Sequential(nn.Linear(12, 8), nn.Tanh(), nn.Linear(8, 12), nn.Sigmoid())
opt = torch.optim.Adam(net.parameters(), lr=0.05)
for step in range(25):
    loss = F.mse_loss(net(X), X)
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% proof
not loss < 0.1
