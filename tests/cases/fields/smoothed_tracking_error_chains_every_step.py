"""A drone's online dynamics model shows a smoothed error on its dashboard; the process slowly fills the memory."""
# expect: graph-kept-alive

# %% setup
class Smoother:
    def __init__(self, keep=0.95):
        self.keep, self.value = keep, 0.0

    def __call__(self, latest):
        self.value = self.keep * self.value + (1 - self.keep) * latest  # <- cause
        return self.value

dynamics = nn.Sequential(nn.Linear(6, 12), nn.Tanh(), nn.Linear(12, 3))
opt = torch.optim.SGD(dynamics.parameters(), lr=0.05)
smooth = Smoother()
# %% check
for tick in range(60):
    state = torch.randn(4, 6)
    error = F.mse_loss(dynamics(state), state[:, :3] + 0.1 * state[:, 3:])
    opt.zero_grad()
    error.backward()
    opt.step()
    shown = smooth(error)  # <- cause
    if tick % 20 == 0:
        print(f"tick {tick}: {shown.item():.3f}")
# %% fixed check
for tick in range(60):
    state = torch.randn(4, 6)
    error = F.mse_loss(dynamics(state), state[:, :3] + 0.1 * state[:, 3:])
    opt.zero_grad()
    error.backward()
    opt.step()
    shown = smooth(error.detach())
    if tick % 20 == 0:
        print(f"tick {tick}: {shown.item():.3f}")
# %% proof
smooth.value.grad_fn is not None
