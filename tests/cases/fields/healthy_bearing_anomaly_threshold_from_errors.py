"""An autoencoder is trained on normal vibration, and a threshold is taken from its errors."""
# expect: none

# %% setup
import numpy as np
normal = torch.randn(60, 2) @ torch.randn(2, 8)
net = nn.Sequential(nn.Linear(8, 3), nn.Tanh(), nn.Linear(3, 8))
# %% check
opt, total = torch.optim.Adam(net.parameters(), lr=0.02), 0.0
for epoch in range(4):
    for x in normal.split(15):
        loss = F.mse_loss(net(x), x)
        opt.zero_grad()
        loss.backward()
        opt.step()
        total += loss.detach()
with torch.inference_mode():
    print(np.percentile((net(normal) - normal).square().mean(1).numpy(), 95))
