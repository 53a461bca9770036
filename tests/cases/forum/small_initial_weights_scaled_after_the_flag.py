"""Softmax regression from scratch: W.grad is None."""
# expect: non-leaf-grad
# raises: NoneType

# %% setup
X = torch.randn(60, 8)
y = X[:, :3].argmax(1)
W = torch.randn(8, 3, requires_grad=True) * 0.01  # <- cause
b = torch.zeros(3, requires_grad=True)
# %% check
for epoch in range(30):
    loss = F.cross_entropy(X @ W + b, y)
    loss.backward()
    with torch.no_grad():
        for p in (W, b):
            p -= 0.5 * p.grad
            p.grad.zero_()
# %% fixed setup
X = torch.randn(60, 8)
y = X[:, :3].argmax(1)
W = (torch.randn(8, 3) * 0.01).requires_grad_()
b = torch.zeros(3, requires_grad=True)
