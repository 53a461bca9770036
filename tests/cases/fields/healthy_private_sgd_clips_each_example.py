"""DP-SGD: one backward per example, clipped, summed with noise and then stepped."""
# expect: none

# %% setup
net, x = nn.Linear(4, 2), torch.randn(6, 5, 4)
opt = torch.optim.SGD(net.parameters(), lr=0.1)
# %% check
for lot in x:
    sums = [torch.zeros_like(p) for p in net.parameters()]
    for row in lot:
        F.cross_entropy(net(row), row[:2].argmax()).backward()
        nn.utils.clip_grad_norm_(net.parameters(), 1.0)
        for s, p in zip(sums, net.parameters()):
            s += p.grad
        opt.zero_grad()
    for s, p in zip(sums, net.parameters()):
        p.grad = (s + 0.5 * torch.randn_like(s)) / len(lot)
    opt.step()
    opt.zero_grad()
