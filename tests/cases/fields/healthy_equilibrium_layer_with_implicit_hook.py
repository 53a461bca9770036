"""A fixed point is found without a graph, and a hook solves the adjoint equation."""
# expect: none

# %% setup
class Equilibrium(nn.Module):
    def __init__(self):
        super().__init__()
        self.w, self.u = nn.Linear(5, 5, bias=False), nn.Linear(3, 5)

    def f(self, z, x):
        return torch.tanh(0.5 * self.w(z) + self.u(x))

    def forward(self, x):
        z = torch.zeros(len(x), 5)
        with torch.no_grad():
            for _ in range(15):
                z = self.f(z, x)
        z = self.f(z, x)
        z0 = z.detach().requires_grad_()
        f0 = self.f(z0, x)
        def solve(g):
            v = g
            for _ in range(10):
                v = g + torch.autograd.grad(f0, z0, v, retain_graph=True)[0]
            return v
        z.register_hook(solve)
        return z

net = nn.Sequential(Equilibrium(), nn.Linear(5, 1))
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for x in torch.randn(6, 10, 3):
    opt.zero_grad()
    F.mse_loss(net(x), x[:, :1]).backward()
    opt.step()
