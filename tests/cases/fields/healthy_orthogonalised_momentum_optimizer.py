"""A hand-written optimizer updates the matrices in place, with out=, while Adam takes the biases."""
# expect: none

# %% setup
class Orthogonalised(torch.optim.Optimizer):
    def __init__(self, params, lr):
        super().__init__(params, {"lr": lr})

    @torch.no_grad()
    def step(self):
        for group in self.param_groups:
            for p in group["params"]:
                velocity = self.state[p].setdefault("velocity", torch.zeros_like(p))
                update = velocity.mul_(0.9).add_(p.grad) / (velocity.norm() + 1e-7)
                for _ in range(4):
                    update = 1.5 * update - 0.5 * update @ update.T @ update
                torch.sub(p, update, alpha=group["lr"], out=p)

net = nn.Sequential(nn.Linear(6, 10), nn.GELU(), nn.Linear(10, 3))
x, y = torch.randn(32, 6), torch.randint(3, (32,))
# %% check
matrices = Orthogonalised([p for p in net.parameters() if p.ndim == 2], lr=0.03)
vectors = torch.optim.Adam([p for p in net.parameters() if p.ndim < 2], lr=0.01)
for _ in range(10):
    F.cross_entropy(net(x), y).backward()
    matrices.step()
    vectors.step()
    net.zero_grad()
