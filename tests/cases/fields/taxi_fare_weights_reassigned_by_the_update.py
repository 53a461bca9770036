"""Hand-written descent on taxi fares works for one step; then the gradient is None."""
# expect: non-leaf-grad
# raises: NoneType

# %% setup
trips = torch.rand(30, 2)
fare = trips @ torch.tensor([2.5, 0.5])
# %% check
w = torch.zeros(2, requires_grad=True)
for step in range(8):
    ((trips @ w - fare) ** 2).mean().backward()
    w = w - 0.3 * w.grad  # <- cause
# %% fixed check
w = torch.zeros(2, requires_grad=True)
for step in range(8):
    ((trips @ w - fare) ** 2).mean().backward()
    w = (w - 0.3 * w.grad).detach().requires_grad_()
