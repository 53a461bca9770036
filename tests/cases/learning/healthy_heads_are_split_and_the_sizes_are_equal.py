"""Attention by hand, where batch, time, heads and features all have size 4."""
# expect: none

# %% setup
X, y = torch.randn(4, 4, 16), torch.arange(4)
qkv, out = nn.Linear(16, 48, bias=False), nn.Linear(16, 4)
# %% check
opt = torch.optim.Adam([*qkv.parameters(), *out.parameters()], lr=0.01)
for step in range(20):
    q, k, v = qkv(X).view(4, 4, 3, 4, 4).permute(2, 0, 3, 1, 4)
    mixed = (q @ k.transpose(-2, -1) / 2).softmax(-1) @ v
    loss = F.cross_entropy(out(mixed.transpose(1, 2).reshape(4, 4, 16).mean(1)), y)
    opt.zero_grad()
    loss.backward()
    opt.step()
