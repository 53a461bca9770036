"""A line is fitted by hand with a step of 1.2."""
# expect: learning-rate-too-high

# %% setup
x = torch.randn(50)
y = 2 * x + 1
# %% check
w, b = torch.zeros(1, requires_grad=True), torch.zeros(1, requires_grad=True)
lr = 1.2  # <- cause
for epoch in range(30):
    loss = ((w * x + b - y) ** 2).mean()
    loss.backward()
    with torch.no_grad():
        w -= lr * w.grad  # <- cause
        b -= lr * b.grad  # <- cause
    w.grad = b.grad = None
# %% fixed check
w, b = torch.zeros(1, requires_grad=True), torch.zeros(1, requires_grad=True)
lr = 0.2
for epoch in range(30):
    loss = ((w * x + b - y) ** 2).mean()
    loss.backward()
    with torch.no_grad():
        w -= lr * w.grad
        b -= lr * b.grad
    w.grad = b.grad = None
# %% proof
not loss < 0.1
