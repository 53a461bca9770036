"""The targets come from NumPy, and the loss accepts them until backward."""
# expect: dtype-mismatch
# raises: Found dtype

# %% setup
import numpy as np
X, values = torch.randn(30, 5), np.random.rand(30, 1)
net = nn.Linear(5, 1)
# %% check
y = torch.tensor(values)  # <- cause
loss = F.huber_loss(net(X), y)
loss.backward()
# %% fixed check
y = torch.tensor(values, dtype=torch.float32)
loss = F.huber_loss(net(X), y)
loss.backward()
