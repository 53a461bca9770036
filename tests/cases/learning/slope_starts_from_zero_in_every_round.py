"""The line that makes the weight is inside the loop."""
# expect: reset-every-step

# %% setup
x = torch.randn(40)
# %% check
for epoch in range(20):
    w = torch.zeros(1, requires_grad=True)  # <- cause
    loss = (w * x - 3 * x).square().mean()
    loss.backward()
    with torch.no_grad():
        w -= 0.1 * w.grad
    w.grad = None
    print(loss.item(), w.item())
# %% fixed check
w = torch.zeros(1, requires_grad=True)
for epoch in range(20):
    loss = (w * x - 3 * x).square().mean()
    loss.backward()
    with torch.no_grad():
        w -= 0.1 * w.grad
    w.grad = None
    print(loss.item(), w.item())
