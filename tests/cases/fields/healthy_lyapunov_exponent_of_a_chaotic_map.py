"""The derivative through sixty steps of the logistic map is huge, and is the quantity being measured."""
# expect: none

# %% check
for r in (3.7, 3.9):
    x0 = torch.tensor(0.3, dtype=torch.float64, requires_grad=True)
    x = x0
    for n in range(60):
        x = r * x * (1 - x)
    x.backward()
    print(r, x0.grad.abs().log().item() / 60)
