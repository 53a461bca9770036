"""Batches with a huge loss should be set aside for inspection; the first such batch ends the run."""
# expect: needs-detach
# raises: Can't call numpy() on Tensor that requires grad

# %% setup
import numpy as np

readings = torch.randn(1800, 12, 4)
levels = readings @ torch.randn(4, 1) + 0.1 * torch.randn(1800, 12, 1)
levels[1537, 3] = 9999.0  # a logger's error code
net, quarantine = nn.Sequential(nn.Linear(4, 12), nn.Tanh(), nn.Linear(12, 1)), []

def set_aside(step, guess, truth):
    quarantine.append((step, np.abs(guess.numpy() - truth.numpy()).argmax()))  # <- cause
# %% fixed setup
import numpy as np

readings = torch.randn(1800, 12, 4)
levels = readings @ torch.randn(4, 1) + 0.1 * torch.randn(1800, 12, 1)
levels[1537, 3] = 9999.0  # a logger's error code
net, quarantine = nn.Sequential(nn.Linear(4, 12), nn.Tanh(), nn.Linear(12, 1)), []

def set_aside(step, guess, truth):
    quarantine.append((step, np.abs(guess.detach().numpy() - truth.numpy()).argmax()))
# %% check
opt = torch.optim.Adam(net.parameters(), lr=5e-3)
for step, (xb, yb) in enumerate(zip(readings, levels)):
    guess = net(xb)
    loss = F.mse_loss(guess, yb)
    if loss.item() > 1e3:
        set_aside(step, guess, yb)
        continue
    opt.zero_grad()
    loss.backward()
    opt.step()
print(quarantine)
