"""Checking a derivative from my calculus class."""
# expect: integer-requires-grad
# raises: floating point

# %% setup
def f(v):
    return (3 * v ** 2 + 2 * v).sum()
# %% check
x = torch.tensor([1, 2, 3], requires_grad=True)  # <- cause
f(x).backward()
print(x.grad)
# %% fixed check
x = torch.tensor([1., 2., 3.], requires_grad=True)
f(x).backward()
print(x.grad)
