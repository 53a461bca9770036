"""Adam lowers minus the cross-entropy, to fool a model that stays as it is."""
# expect: none

# %% setup
y = torch.arange(192) % 4
X = torch.randn(4, 8)[y] + 0.5 * torch.randn(192, 8)
net = nn.Sequential(nn.Linear(8, 24), nn.ReLU(), nn.Linear(24, 4))
# %% check
delta = nn.Parameter(torch.zeros(8))
opt = torch.optim.Adam([delta], lr=0.05)
net.requires_grad_(False)
for step in range(25):
    loss = -F.cross_entropy(net(X + delta.tanh()), y)
    opt.zero_grad()
    loss.backward()
    opt.step()
