"""A tanh network's accuracy jumps about between guesses."""
# expect: learning-rate-too-high

# %% setup
spot = torch.rand(300, 2) * 4 - 2
side = (spot[:, 0] * spot[:, 1] > 0).float()[:, None]
# %% check
LR, EPOCHS = 5, 120  # <- cause
net = nn.Sequential(nn.Linear(2, 16), nn.Tanh(), nn.Linear(16, 16), nn.Tanh(), nn.Linear(16, 1))
opt = torch.optim.Adam(params=net.parameters(), lr=LR)  # <- cause
for epoch in range(EPOCHS):
    pick = torch.randint(300, (20,))
    loss = F.binary_cross_entropy_with_logits(net(spot[pick]), side[pick])
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% fixed check
LR, EPOCHS = 0.02, 120
net = nn.Sequential(nn.Linear(2, 16), nn.Tanh(), nn.Linear(16, 16), nn.Tanh(), nn.Linear(16, 1))
opt = torch.optim.Adam(params=net.parameters(), lr=LR)
for epoch in range(EPOCHS):
    pick = torch.randint(300, (20,))
    loss = F.binary_cross_entropy_with_logits(net(spot[pick]), side[pick])
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% proof
not F.binary_cross_entropy_with_logits(net(spot), side) < 0.4
