"""The bending moment of a beam is the second derivative of its deflection."""
# expect: missing-create-graph
# raises: does not require grad

# %% setup
def deflection(x):
    return x ** 2 * (6 - 4 * x + x ** 2) / 24
# %% check
x = torch.linspace(0, 1, 11, requires_grad=True)
(tilt,) = torch.autograd.grad(deflection(x).sum(), x)  # <- cause
(moment,) = torch.autograd.grad(tilt.sum(), x)
print(moment)
# %% fixed check
x = torch.linspace(0, 1, 11, requires_grad=True)
(tilt,) = torch.autograd.grad(deflection(x).sum(), x, create_graph=True)
(moment,) = torch.autograd.grad(tilt.sum(), x)
print(moment)
