"""Backward passes with no step estimate the Fisher diagonal, which then anchors a second task."""
# expect: none

# %% setup
net = nn.Sequential(nn.Linear(4, 8), nn.Tanh(), nn.Linear(8, 2))
opt = torch.optim.SGD(net.parameters(), lr=0.05)
old, new = torch.randn(25, 4), torch.randn(25, 4) + 1
# %% check
fisher = [torch.zeros_like(p) for p in net.parameters()]
for row in old:
    net.zero_grad()
    dist = torch.distributions.Categorical(logits=net(row))
    dist.log_prob(dist.sample()).backward()
    for f, p in zip(fisher, net.parameters()):
        f += p.grad ** 2 / len(old)
anchor = [p.detach().clone() for p in net.parameters()]
for step in range(8):
    opt.zero_grad()
    hold = sum((f * (p - a) ** 2).sum() for f, p, a in zip(fisher, net.parameters(), anchor))
    (F.cross_entropy(net(new), (new[:, 0] > 1).long()) + 5 * hold).backward()
    opt.step()
