"""A solver writes each stage into the next column of a buffer, whose earlier columns backward has saved."""
# expect: none

# %% setup
class Put(torch.autograd.Function):
    @staticmethod
    def forward(ctx, buffer, value, column):
        ctx.column = column
        buffer.data[:, column] = value
        return buffer

    @staticmethod
    def backward(ctx, gradient):
        return gradient, gradient[:, ctx.column], None

net, scale = nn.Sequential(nn.Linear(1, 8), nn.Tanh(), nn.Linear(8, 1)), nn.Parameter(torch.ones(1))
opt = torch.optim.Adam([*net.parameters(), scale], lr=0.01)
# %% check
for step in range(6):
    start = torch.randn(16, requires_grad=True)
    stages = Put.apply(torch.zeros(16, 4), start, 0)
    for column in range(1, 4):
        point = start + (stages[:, :column] * scale).sum(1)
        height = net(point[:, None])[:, 0]
        (slope,) = torch.autograd.grad(height.sum(), point, create_graph=True)
        (bend,) = torch.autograd.grad(slope.sum(), point, create_graph=True)
        stages = Put.apply(stages, height + slope + bend, column)
    torch.autograd.grad(stages.sum(), start, retain_graph=True)
    opt.zero_grad()
    (stages[:, -1] - 1).square().mean().backward()
    opt.step()
