"""A texture is fitted through a hand-written gamma curve; it only ever gets darker, whatever the target."""
# expect: wrong-custom-backward
# magic: --numeric

# %% setup
class Gamma(torch.autograd.Function):
    @staticmethod
    def forward(ctx, linear):
        ctx.save_for_backward(linear)
        return linear ** (1 / 2.2)

    @staticmethod
    def backward(ctx, grad_output):  # <- cause
        (linear,) = ctx.saved_tensors
        slope = linear ** (1 / 2.2 - 1) / 2.2
        return slope  # <- cause

reference = 0.8 + 0.15 * torch.rand(3, 4, 4)
texture = torch.zeros(3, 4, 4, requires_grad=True)
# %% fixed setup
class Gamma(torch.autograd.Function):
    @staticmethod
    def forward(ctx, linear):
        ctx.save_for_backward(linear)
        return linear ** (1 / 2.2)

    @staticmethod
    def backward(ctx, grad_output):
        (linear,) = ctx.saved_tensors
        slope = linear ** (1 / 2.2 - 1) / 2.2
        return grad_output * slope

reference = 0.8 + 0.15 * torch.rand(3, 4, 4)
texture = torch.zeros(3, 4, 4, requires_grad=True)
# %% check
opt = torch.optim.Adam([texture], lr=0.05)
for it in range(8):
    shown = Gamma.apply(texture.sigmoid())  # <- cause
    loss = F.mse_loss(shown, reference)
    opt.zero_grad()
    loss.backward()
    opt.step()
    print(loss.item())
# %% proof
texture.mean() < 0
