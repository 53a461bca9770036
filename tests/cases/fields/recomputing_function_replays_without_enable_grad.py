"""A memory-saving Function recomputes its activation in backward and differentiates it there, which raises."""
# expect: grad-mode-off | wrong-custom-backward
# raises: does not require grad

# %% setup
lift, project = nn.Linear(4, 12), nn.Linear(12, 1)
x, y = torch.randn(16, 4), torch.randn(16, 1)

def snake(value):
    return value + torch.sin(value) ** 2
# %% check
class Recomputed(torch.autograd.Function):
    @staticmethod
    def forward(ctx, value):
        ctx.save_for_backward(value)
        return snake(value)

    @staticmethod
    def backward(ctx, incoming):  # <- cause
        value = ctx.saved_tensors[0].detach().requires_grad_()
        again = snake(value)  # <- cause
        return torch.autograd.grad(again, value, incoming)  # <- cause

opt = torch.optim.SGD([*lift.parameters(), *project.parameters()], lr=0.05)
for _ in range(5):
    opt.zero_grad()
    F.mse_loss(project(Recomputed.apply(lift(x))), y).backward()
    opt.step()
# %% fixed check
class Recomputed(torch.autograd.Function):
    @staticmethod
    def forward(ctx, value):
        ctx.save_for_backward(value)
        return snake(value)

    @staticmethod
    def backward(ctx, incoming):
        value = ctx.saved_tensors[0].detach().requires_grad_()
        with torch.enable_grad():
            again = snake(value)
        return torch.autograd.grad(again, value, incoming)

opt = torch.optim.SGD([*lift.parameters(), *project.parameters()], lr=0.05)
for _ in range(5):
    opt.zero_grad()
    F.mse_loss(project(Recomputed.apply(lift(x))), y).backward()
    opt.step()
