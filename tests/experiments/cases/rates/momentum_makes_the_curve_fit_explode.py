"""A curve fit that worked without momentum overflows with it."""
# expect: learning-rate-too-high

# %% setup
t = torch.linspace(-2, 2, 80)[:, None]
curve = t ** 3 - t
class Fitter:
    def __init__(self, rate):
        self.net = nn.Sequential(nn.Linear(1, 40), nn.ReLU(), nn.Linear(40, 1))
        self.opt = torch.optim.SGD(self.net.parameters(), lr=rate, momentum=0.9)  # <- cause
    def step(self):
        self.opt.zero_grad()
        loss = F.mse_loss(self.net(t), curve)
        loss.backward()
        self.opt.step()
        return loss.item()
# %% check
fitter = Fitter(0.4)  # <- cause
history = [fitter.step() for _ in range(200)]
# %% fixed check
fitter = Fitter(0.02)
history = [fitter.step() for _ in range(200)]
# %% proof
not history[-1] < 1.0
