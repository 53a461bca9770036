"""Two affine coupling layers are trained by exact likelihood on vowel formants."""
# expect: none

# %% setup
couplings = nn.ModuleList(nn.Sequential(nn.Linear(1, 8), nn.Tanh(), nn.Linear(8, 2)) for _ in range(2))
vowels = torch.randn(50, 2) @ torch.tensor([[1.0, 0.8], [0, 0.4]])
# %% check
opt = torch.optim.Adam(couplings.parameters(), lr=0.02)
for it in range(12):
    (a, b), logdet = vowels.split(1, 1), 0
    for net in couplings:
        s, t = net(a).chunk(2, 1)
        a, b = b * s.exp() + t, a
        logdet += s.mean()
    opt.zero_grad()
    (0.5 * (a ** 2 + b ** 2).mean() - logdet).backward()
    opt.step()
