"""A figure of activation slopes from -30 to 30 includes their flat regions."""
# expect: none

# %% setup
import matplotlib
matplotlib.use("Agg")
from matplotlib.figure import Figure
# %% check
ax = Figure().subplots()
x = torch.linspace(-30, 30, 121, requires_grad=True)
for f in (torch.relu, torch.sigmoid, torch.tanh, F.hardtanh, F.relu6):
    f(x).backward(torch.ones_like(x))
    ax.plot(x.detach(), x.grad.clone(), label=f.__name__)
    x.grad.zero_()
