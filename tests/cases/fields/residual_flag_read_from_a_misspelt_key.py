"""A sixteen-block network from a config dictionary does no better than a constant."""
# expect: vanishing-gradient

# %% setup
class Block(nn.Module):
    def __init__(self, cfg):
        super().__init__()
        self.f = nn.Sequential(nn.Linear(12, 12), nn.Softsign())
        self.skip = cfg.get("use_residual", False)

    def forward(self, h):
        return h + 0.3 * self.f(h) if self.skip else 0.3 * self.f(h)

cfg = {"residual": True, "blocks": 16}
net = nn.Sequential(nn.Linear(4, 12), *[Block(cfg) for _ in range(cfg["blocks"])], nn.Linear(12, 1))
x = torch.randn(32, 4)
# %% fixed setup
class Block(nn.Module):
    def __init__(self, cfg):
        super().__init__()
        self.f = nn.Sequential(nn.Linear(12, 12), nn.Softsign())
        self.skip = cfg.get("residual", False)

    def forward(self, h):
        return h + 0.3 * self.f(h) if self.skip else 0.3 * self.f(h)

cfg = {"residual": True, "blocks": 16}
net = nn.Sequential(nn.Linear(4, 12), *[Block(cfg) for _ in range(cfg["blocks"])], nn.Linear(12, 1))
x = torch.randn(32, 4)
# %% check
opt = torch.optim.SGD(net.parameters(), lr=0.01)
for step in range(10):
    opt.zero_grad()
    F.mse_loss(net(x), x[:, :1]).backward()
    opt.step()
# %% proof
net[0].weight.grad.norm() < 1e-8
