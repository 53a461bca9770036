"""Each layer has its own goodness loss and optimizer, and hands a detached output to the next."""
# expect: none

# %% setup
class Local(nn.Linear):
    def __init__(self, a, b):
        super().__init__(a, b)
        self.opt = torch.optim.Adam(self.parameters(), lr=0.02)

    def forward(self, x):
        return super().forward(F.normalize(x)).relu()

    def learn(self, good, bad):
        g, b = self(good), self(bad)
        self.opt.zero_grad()
        (F.softplus(1 - g.square().mean(1)) + F.softplus(b.square().mean(1) - 1)).mean().backward()
        self.opt.step()
        return g.detach(), b.detach()

stack = [Local(6, 16), Local(16, 16), Local(16, 8)]
# %% check
for step in range(10):
    pair = torch.randn(20, 6) + 1, torch.randn(20, 6) - 1
    for layer in stack:
        pair = layer.learn(*pair)
