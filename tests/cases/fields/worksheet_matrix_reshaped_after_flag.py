"""An autograd worksheet asks for the gradient of a sum of squares with respect to a matrix; it prints None."""
# expect: non-leaf-grad

# %% setup
A = torch.arange(6.0, requires_grad=True).reshape(2, 3)  # <- cause
v = torch.ones(3, requires_grad=True)
# %% fixed setup
A = torch.arange(6.0).reshape(2, 3).requires_grad_()
v = torch.ones(3, requires_grad=True)
# %% check
y = A @ v
z = (y ** 2).sum()
z.backward()
print("z =", z.item())
print("dz/dv =", v.grad)
answer = A.grad  # <- cause
print("dz/dA =", answer)
# %% proof
answer is None
