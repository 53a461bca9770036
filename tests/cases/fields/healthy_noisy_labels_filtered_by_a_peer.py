"""Co-teaching: each network picks the small-loss examples that the other trains on."""
# expect: none

# %% setup
nets = [nn.Linear(5, 2) for _ in range(2)]
opts = [torch.optim.SGD(n.parameters(), lr=0.1) for n in nets]
# %% check
for x in torch.randn(12, 20, 5):
    y = ((x[:, 0] > 0) ^ (torch.rand(20) < 0.2)).long()
    each = [F.cross_entropy(n(x), y, reduction="none") for n in nets]
    picks = [e.argsort()[:14] for e in each]
    for opt, e, pick in zip(opts, each, reversed(picks)):
        opt.zero_grad()
        e[pick].mean().backward()
        opt.step()
