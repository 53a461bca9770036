"""Linear regression from scratch; I did set the flag, or so I think."""
# expect: nothing-requires-grad
# raises: does not require grad

# %% setup
inputs = torch.randn(30, 3)
targets = inputs @ torch.tensor([1.0, -2.0, 0.5])
w = torch.randn(3)  # <- cause
w.require_grad = True  # <- cause
# %% check
for i in range(40):
    loss = ((inputs @ w - targets) ** 2).mean()
    loss.backward()
    with torch.no_grad():
        w -= 0.1 * w.grad
        w.grad.zero_()
# %% fixed setup
inputs = torch.randn(30, 3)
targets = inputs @ torch.tensor([1.0, -2.0, 0.5])
w = torch.randn(3)
w.requires_grad = True
