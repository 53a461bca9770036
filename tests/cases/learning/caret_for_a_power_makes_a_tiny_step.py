"""A hand-written update has a step of 1e-8."""
# expect: learning-rate-too-low

# %% setup
X = torch.randn(160, 6)
y = (X[:, 0] - X[:, 1] > 0).float()
# %% check
w = (0.1 * torch.randn(6)).requires_grad_()
step = 10e-9  # <- cause
for epoch in range(100):
    p = torch.sigmoid(X @ w)
    loss = -(y * p.log() + (1 - y) * (1 - p).log()).mean()
    loss.backward()
    w.data -= step * w.grad  # <- cause
    w.grad.zero_()
# %% fixed check
w = (0.1 * torch.randn(6)).requires_grad_()
step = 0.5
for epoch in range(100):
    p = torch.sigmoid(X @ w)
    loss = -(y * p.log() + (1 - y) * (1 - p).log()).mean()
    loss.backward()
    w.data -= step * w.grad
    w.grad.zero_()
# %% proof
not loss < 0.5
