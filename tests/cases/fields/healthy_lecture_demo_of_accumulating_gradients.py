"""A lecture cell shows that gradients add up over calls to backward, then clears them and looks at an intermediate."""
# expect: none

# %% setup
x = torch.tensor([1.0, 2.0, 3.0], requires_grad=True)
# %% check
for attempt in range(3):
    (x ** 2).sum().backward()
    print(x.grad)
x.grad.zero_()
middle = 3 * x
middle.retain_grad()
middle.mean().backward()
print(middle.grad, x.grad, x.detach().requires_grad)
with torch.no_grad():
    print((x * 2).requires_grad)
