"""A hand-written Lion steps by the sign of its momentum and clears the gradients itself."""
# expect: none

# %% setup
class Lion(torch.optim.Optimizer):
    def __init__(self, params, lr):
        super().__init__(params, dict(lr=lr))

    def step(self):
        for group in self.param_groups:
            for p in group["params"]:
                m = self.state[p].setdefault("m", torch.zeros_like(p))
                p.data.sub_(group["lr"] * m.lerp(p.grad, 0.1).sign())
                m.lerp_(p.grad, 0.01)
                p.grad.data.mul_(0)

net, x = nn.Linear(5, 2), torch.randn(30, 5)
# %% check
opt = Lion(net.parameters(), 0.01)
for step in range(20):
    F.mse_loss(net(x), x[:, :2]).backward()
    opt.step()
