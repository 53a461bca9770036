"""A reversible block saves only its outputs, rebuilds its input in backward and runs a backward of its own there."""
# expect: none

# %% setup
class Reversible(torch.autograd.Function):
    @staticmethod
    def forward(ctx, left, right, branch):
        ctx.branch = branch
        outputs = right.clone(), left + branch(right)
        ctx.save_for_backward(*outputs)
        return outputs

    @staticmethod
    def backward(ctx, grad_first, grad_second):
        right = ctx.saved_tensors[0].detach().requires_grad_()
        with torch.enable_grad():
            ctx.branch(right).backward(grad_second)
        return grad_second, grad_first + right.grad, None

stem, head = nn.Linear(4, 8), nn.Linear(8, 1)
branches = nn.ModuleList(nn.Sequential(nn.Linear(4, 4), nn.Tanh()) for _ in range(2))
x, y = torch.randn(16, 4), torch.randn(16, 1)
# %% check
opt = torch.optim.SGD(nn.ModuleList([stem, branches, head]).parameters(), lr=0.05)
for _ in range(6):
    left, right = stem(x).chunk(2, 1)
    for branch in branches:
        left, right = Reversible.apply(left, right, branch)
    opt.zero_grad()
    F.mse_loss(head(torch.cat([left, right], 1)), y).backward()
    opt.step()
