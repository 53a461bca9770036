"""The warm-up starts from zero, and nobody steps it."""
# expect: learning-rate-too-low

# %% setup
y = torch.arange(192) % 4
X = torch.randn(4, 8)[y] + 0.5 * torch.randn(192, 8)
net = nn.Sequential(nn.Linear(8, 24), nn.ReLU(), nn.Linear(24, 4))
# %% check
opt = torch.optim.AdamW(net.parameters(), lr=0.01)  # <- cause
warmup = torch.optim.lr_scheduler.LambdaLR(opt, lambda step: min(1, step / 10))  # <- cause
for epoch in range(40):
    loss = F.cross_entropy(net(X), y)
    opt.zero_grad()
    loss.backward()
    opt.step()  # <- cause
# %% fixed check
opt = torch.optim.AdamW(net.parameters(), lr=0.01)
warmup = torch.optim.lr_scheduler.LambdaLR(opt, lambda step: min(1, step / 10))
for epoch in range(40):
    loss = F.cross_entropy(net(X), y)
    opt.zero_grad()
    loss.backward()
    opt.step()
    warmup.step()
