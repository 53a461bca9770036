"""Trial points are evaluated without backward until the Armijo condition holds."""
# expect: none

# %% setup
def rosenbrock(p):
    return (1 - p[0]) ** 2 + 100 * (p[1] - p[0] ** 2) ** 2

p = torch.tensor([-1.2, 1.0], requires_grad=True)
# %% check
for it in range(20):
    value = rosenbrock(p)
    (g,) = torch.autograd.grad(value, p)
    t = 1.0
    while rosenbrock(p - t * g) > value - 1e-4 * t * g @ g:
        t /= 2
    p.data -= t * g
print(value.item())
