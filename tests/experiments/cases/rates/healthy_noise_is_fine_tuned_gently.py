"""Labels that are noise are trained at a small rate that suits fine-tuning."""
# expect: none
# verdict: not-learning

# %% setup
x, y = torch.randn(1600, 30), torch.randint(2, (1600,))
# %% check
net = nn.Sequential(nn.Linear(30, 128), nn.ReLU(), nn.Linear(128, 2))
opt = torch.optim.AdamW(net.parameters(), lr=5e-5)
for a, b in zip(x.split(16), y.split(16)):
    opt.zero_grad()
    F.cross_entropy(net(a), b).backward()
    opt.step()
