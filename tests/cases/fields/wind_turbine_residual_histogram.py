"""After a power curve is fitted, its residuals are binned."""
# expect: needs-detach
# raises: Can't call numpy() on Tensor that requires grad

# %% setup
import numpy as np
wind, net = torch.rand(50, 1), nn.Linear(1, 1)
# %% check
opt = torch.optim.SGD(net.parameters(), lr=0.2)
for epoch in range(8):
    residual = net(wind) - wind ** 3
    opt.zero_grad()
    residual.square().mean().backward()
    opt.step()
print(np.histogram(residual, bins=5)[0])  # <- cause
# %% fixed check
opt = torch.optim.SGD(net.parameters(), lr=0.2)
for epoch in range(8):
    residual = net(wind) - wind ** 3
    opt.zero_grad()
    residual.square().mean().backward()
    opt.step()
print(np.histogram(residual.detach(), bins=5)[0])
