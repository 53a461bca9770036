"""ISTA takes a gradient, shrinks, and starts again from a fresh leaf."""
# expect: none

# %% setup
A = torch.randn(30, 10)
b = 2 * A[:, 0] - A[:, 3]
# %% check
w = torch.zeros(10)
for k in range(30):
    w.requires_grad_()
    (A @ w - b).square().mean().backward()
    w = F.softshrink((w - 0.1 * w.grad).detach(), 0.02)
print(w.nonzero().flatten())
