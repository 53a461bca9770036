"""Daily inflows are fitted to reservoir levels through a hand-written running total; the fit goes the wrong way."""
# expect: wrong-custom-backward
# magic: --numeric

# %% setup
class RunningTotal(torch.autograd.Function):
    @staticmethod
    def forward(ctx, daily):
        return daily.cumsum(-1)

    @staticmethod
    def backward(ctx, grad):  # <- cause
        return grad.cumsum(-1)  # <- cause

levels = torch.rand(8, dtype=torch.float64).cumsum(0)
inflow = torch.zeros(8, dtype=torch.float64, requires_grad=True)
# %% fixed setup
class RunningTotal(torch.autograd.Function):
    @staticmethod
    def forward(ctx, daily):
        return daily.cumsum(-1)

    @staticmethod
    def backward(ctx, grad):
        return grad.flip(-1).cumsum(-1).flip(-1)

levels = torch.rand(8, dtype=torch.float64).cumsum(0)
inflow = torch.zeros(8, dtype=torch.float64, requires_grad=True)
# %% check
opt = torch.optim.SGD([inflow], lr=0.02)
for _ in range(8):
    opt.zero_grad()
    loss = F.mse_loss(RunningTotal.apply(inflow), levels)  # <- cause
    loss.backward()
    opt.step()
print(inflow.detach().numpy().round(2))
# %% proof
not torch.autograd.gradcheck(RunningTotal.apply, (inflow,), raise_exception=False)
