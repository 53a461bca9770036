"""A hand-written mixer for three guitar tracks returns its gradients in the wrong order."""
# expect: wrong-custom-backward
# raises: invalid gradient

# %% setup
class Mix(torch.autograd.Function):
    @staticmethod
    def forward(ctx, tracks, faders):
        ctx.save_for_backward(tracks, faders)
        return tracks @ faders

    @staticmethod
    def backward(ctx, g):  # <- cause
        tracks, faders = ctx.saved_tensors
        return tracks.T @ g, torch.outer(g, faders)  # <- cause

amp, dry, faders = nn.Linear(3, 3), torch.randn(32, 3), torch.ones(3, requires_grad=True)
# %% fixed setup
class Mix(torch.autograd.Function):
    @staticmethod
    def forward(ctx, tracks, faders):
        ctx.save_for_backward(tracks, faders)
        return tracks @ faders

    @staticmethod
    def backward(ctx, g):
        tracks, faders = ctx.saved_tensors
        return torch.outer(g, faders), tracks.T @ g

amp, dry, faders = nn.Linear(3, 3), torch.randn(32, 3), torch.ones(3, requires_grad=True)
# %% check
opt = torch.optim.SGD([faders, *amp.parameters()], lr=0.1)
for it in range(6):
    opt.zero_grad()
    F.mse_loss(Mix.apply(amp(dry), faders), dry[:, 0]).backward()  # <- cause
    opt.step()
