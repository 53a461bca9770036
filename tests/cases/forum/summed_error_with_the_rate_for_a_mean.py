"""Least squares by hand: the loss grows at every step."""
# expect: learning-rate-too-high

# %% setup
X = torch.randn(200, 3)
y = X @ torch.tensor([2.0, -1.0, 0.5]) + 1
w, b = torch.zeros(3, requires_grad=True), torch.zeros(1, requires_grad=True)
# %% check
lr = 0.01  # <- cause
for epoch in range(20):
    loss = ((X @ w + b - y) ** 2).sum()
    loss.backward()
    with torch.no_grad():
        w -= lr * w.grad  # <- cause
        b -= lr * b.grad  # <- cause
    w.grad.zero_()
    b.grad.zero_()
# %% fixed check
lr = 0.001
for epoch in range(20):
    loss = ((X @ w + b - y) ** 2).sum()
    loss.backward()
    with torch.no_grad():
        w -= lr * w.grad
        b -= lr * b.grad
    w.grad.zero_()
    b.grad.zero_()
# %% proof
loss.item() > 1000
