"""A step function with a made-up derivative, and a reset that is detached on purpose."""
# expect: none

# %% setup
class Spike(torch.autograd.Function):
    @staticmethod
    def forward(ctx, v):
        ctx.save_for_backward(v)
        return (v > 0).float()

    @staticmethod
    def backward(ctx, g):
        return g / (1 + 5 * ctx.saved_tensors[0].abs()) ** 2

syn, out, x = nn.Linear(5, 12), nn.Linear(12, 2), torch.rand(16, 5)
opt = torch.optim.Adam([*syn.parameters(), *out.parameters()], lr=0.02)
# %% check
for epoch in range(6):
    v = count = 0
    for t in range(20):
        v = 0.9 * v + syn(x)
        s = Spike.apply(v - 1)
        v, count = v * (1 - s.detach()), count + s
    opt.zero_grad()
    F.cross_entropy(out(count / 20), (x[:, 0] > 0.5).long()).backward()
    opt.step()
