"""Lab 1, gradient descent by hand: the weight update works and the bias update raises an error."""
# expect: inplace-on-leaf
# raises: leaf Variable that requires grad

# %% setup
celsius = torch.linspace(-1, 1, 20)
fahrenheit = 1.8 * celsius + 0.32

def forward(x):
    return w * x + b
# %% check
w = torch.tensor(0.0, requires_grad=True)
b = torch.tensor(0.0, requires_grad=True)
for epoch in range(15):
    l = ((forward(celsius) - fahrenheit) ** 2).mean()
    l.backward()
    with torch.no_grad():
        w -= 0.2 * w.grad
    b -= 0.2 * b.grad  # <- cause
    w.grad.zero_()
    b.grad.zero_()
print(w.item(), b.item())
# %% fixed check
w = torch.tensor(0.0, requires_grad=True)
b = torch.tensor(0.0, requires_grad=True)
for epoch in range(15):
    l = ((forward(celsius) - fahrenheit) ** 2).mean()
    l.backward()
    with torch.no_grad():
        w -= 0.2 * w.grad
        b -= 0.2 * b.grad
    w.grad.zero_()
    b.grad.zero_()
print(w.item(), b.item())
