"""With gradient accumulation and a scaled-down rate, the loss is flat."""
# expect: learning-rate-too-low

# %% setup
grade = torch.arange(256) % 4
marks = torch.randn(4, 9)[grade] + 0.6 * torch.randn(256, 9)
base_lr, accumulate = 1e-4, 4  # <- cause
# %% check
net = nn.Sequential(nn.Linear(9, 16), nn.LayerNorm(16), nn.ReLU(), nn.Linear(16, 4))
opt = torch.optim.SGD(net.parameters(), lr=base_lr / accumulate)  # <- cause
for i in range(200):
    pick = torch.randint(256, (8,))
    (F.cross_entropy(net(marks[pick]), grade[pick]) / accumulate).backward()
    if (i + 1) % accumulate == 0:
        opt.step()
        opt.zero_grad()
# %% fixed setup
grade = torch.arange(256) % 4
marks = torch.randn(4, 9)[grade] + 0.6 * torch.randn(256, 9)
base_lr, accumulate = 0.8, 4
# %% proof
not F.cross_entropy(net(marks), grade) < 0.6
