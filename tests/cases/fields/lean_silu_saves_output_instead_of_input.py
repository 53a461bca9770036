"""A memory-saving SiLU keeps only its output; the network trains a little worse than with the built-in one."""
# expect: wrong-custom-backward
# magic: --numeric

# %% setup
class LeanSiLU(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        y = x * x.sigmoid()
        ctx.save_for_backward(y)  # <- cause
        return y

    @staticmethod
    def backward(ctx, g):  # <- cause
        (x,) = ctx.saved_tensors
        s = x.sigmoid()
        return g * s * (1 + x * (1 - s))  # <- cause

class Act(nn.Module):
    def forward(self, x):
        return LeanSiLU.apply(x)  # <- cause

net, x = nn.Sequential(nn.Linear(3, 6), Act(), nn.Linear(6, 1)), 2 * torch.randn(10, 3)
# %% fixed setup
class LeanSiLU(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        y = x * x.sigmoid()
        ctx.save_for_backward(x)
        return y

    @staticmethod
    def backward(ctx, g):
        (x,) = ctx.saved_tensors
        s = x.sigmoid()
        return g * s * (1 + x * (1 - s))

class Act(nn.Module):
    def forward(self, x):
        return LeanSiLU.apply(x)

net, x = nn.Sequential(nn.Linear(3, 6), Act(), nn.Linear(6, 1)), 2 * torch.randn(10, 3)
# %% check
opt = torch.optim.SGD(net.parameters(), lr=0.03)
for step in range(5):
    opt.zero_grad()
    F.mse_loss(net(x), x[:, :1]).backward()
    opt.step()
# %% proof
not torch.autograd.gradcheck(LeanSiLU.apply, torch.randn(5).double().requires_grad_(), raise_exception=False)
