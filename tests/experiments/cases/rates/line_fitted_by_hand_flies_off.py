"""Gradient descent by hand gives weights of 1e30."""
# expect: learning-rate-too-high

# %% setup
x = torch.linspace(-3, 3, 60)
y = 1.7 * x - 0.5 + 0.1 * torch.randn(60)
# %% check
w, b = torch.zeros(1, requires_grad=True), torch.zeros(1, requires_grad=True)
step_size = 0.6  # <- cause
for i in range(60):
    loss = ((w * x + b - y) ** 2).mean()
    loss.backward()
    with torch.no_grad():
        w -= step_size * w.grad  # <- cause
        b -= step_size * b.grad
        w.grad.zero_()
        b.grad.zero_()
# %% fixed check
w, b = torch.zeros(1, requires_grad=True), torch.zeros(1, requires_grad=True)
step_size = 0.05
for i in range(60):
    loss = ((w * x + b - y) ** 2).mean()
    loss.backward()
    with torch.no_grad():
        w -= step_size * w.grad
        b -= step_size * b.grad
        w.grad.zero_()
        b.grad.zero_()
# %% proof
not loss < 0.5
