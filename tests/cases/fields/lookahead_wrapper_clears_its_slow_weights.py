"""Wrapped in a home-made Lookahead, SGD overshoots although zero_grad is called on every step."""
# expect: missing-zero-grad

# %% setup
class Lookahead:
    def __init__(self, inner, k=5):
        self.inner, self.k, self.n = inner, k, 0
        self.fast = inner.param_groups[0]["params"]
        self.slow = [p.detach().clone() for p in self.fast]

    def zero_grad(self):
        for p in self.slow:
            p.grad = None

    @torch.no_grad()
    def step(self):
        self.inner.step()
        self.n += 1
        if self.n % self.k == 0:
            for s, f in zip(self.slow, self.fast):
                f.copy_(s.lerp_(f, 0.5))

net, x = nn.Linear(5, 1), torch.randn(40, 5)
opt = Lookahead(torch.optim.SGD(net.parameters(), lr=0.03))
# %% fixed setup
class Lookahead:
    def __init__(self, inner, k=5):
        self.inner, self.k, self.n = inner, k, 0
        self.fast = inner.param_groups[0]["params"]
        self.slow = [p.detach().clone() for p in self.fast]

    def zero_grad(self):
        for p in self.fast:
            p.grad = None

    @torch.no_grad()
    def step(self):
        self.inner.step()
        self.n += 1
        if self.n % self.k == 0:
            for s, f in zip(self.slow, self.fast):
                f.copy_(s.lerp_(f, 0.5))

net, x = nn.Linear(5, 1), torch.randn(40, 5)
opt = Lookahead(torch.optim.SGD(net.parameters(), lr=0.03))
# %% check
for i in range(16):
    opt.zero_grad()
    F.mse_loss(net(x), x[:, :1] * 3).backward()
    opt.step()
# %% proof
opt.zero_grad()
net.weight.grad is not None
