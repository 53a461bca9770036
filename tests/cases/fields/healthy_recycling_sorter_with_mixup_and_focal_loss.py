"""Inputs are mixed in place before the forward pass, and the focal weight is detached."""
# expect: none

# %% setup
net = nn.Sequential(nn.Conv2d(1, 4, 3), nn.ReLU(inplace=True), nn.Flatten(), nn.Linear(36, 3))
opt = torch.optim.SGD(net.parameters(), lr=0.05, momentum=0.9, nesterov=True)
# %% check
for step in range(10):
    x, y = torch.randn(12, 1, 5, 5), F.one_hot(torch.arange(12) % 3).float()
    lam = torch.rand(()).item()
    x.lerp_(x.flip(0), lam)
    logp = net(x).log_softmax(1)
    opt.zero_grad()
    (-(1 - logp.detach().exp()) ** 2 * y.lerp(y.flip(0), lam) * logp).sum(1).mean().backward()
    opt.step()
