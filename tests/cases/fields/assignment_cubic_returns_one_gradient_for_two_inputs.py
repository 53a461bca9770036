"""A custom cubic activation for the autograd assignment has a learnable coefficient; backward raises an error."""
# expect: wrong-custom-backward
# raises: number of gradients

# %% setup
class Cubic(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, a):
        ctx.save_for_backward(x, a)
        return x + a * x ** 3

    @staticmethod
    def backward(ctx, grad_output):  # <- cause
        x, a = ctx.saved_tensors
        grad_x = grad_output * (1 + 3 * a * x ** 2)
        grad_a = (grad_output * x ** 3).sum()
        return grad_x  # <- cause

t = torch.linspace(-1.5, 1.5, 40)[:, None]
line, a = nn.Linear(1, 1), torch.tensor(-0.1, requires_grad=True)
# %% fixed setup
class Cubic(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, a):
        ctx.save_for_backward(x, a)
        return x + a * x ** 3

    @staticmethod
    def backward(ctx, grad_output):
        x, a = ctx.saved_tensors
        grad_x = grad_output * (1 + 3 * a * x ** 2)
        grad_a = (grad_output * x ** 3).sum()
        return grad_x, grad_a

t = torch.linspace(-1.5, 1.5, 40)[:, None]
line, a = nn.Linear(1, 1), torch.tensor(-0.1, requires_grad=True)
# %% check
opt = torch.optim.SGD([*line.parameters(), a], lr=0.05)
for step in range(8):
    y_pred = Cubic.apply(line(t), a)  # <- cause
    loss = F.mse_loss(y_pred, t.sin())
    opt.zero_grad()
    loss.backward()
    opt.step()
