"""A lesson compares the derivative of x times x with none and with one of the factors detached."""
# expect: none

# %% check
for label, f in {"x*x": lambda x: x * x, "x*stop(x)": lambda x: x * x.detach()}.items():
    x = torch.tensor(3.0, requires_grad=True)
    f(x).backward()
    print(label, x.grad)
with torch.no_grad():
    print("inside no_grad:", (x * 2).requires_grad)
print("detached:", x.detach().requires_grad, "| leaf:", x.is_leaf, (x + 1).is_leaf)
