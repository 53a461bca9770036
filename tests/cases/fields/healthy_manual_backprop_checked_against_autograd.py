"""A homework derives the gradients by hand, compares them with autograd's and updates with its own."""
# expect: none

# %% setup
X, y = torch.randn(20, 3), torch.randn(20, 1)
W1, W2 = (0.5 * torch.randn(3, 5)).requires_grad_(), (0.5 * torch.randn(5, 1)).requires_grad_()
# %% check
for epoch in range(8):
    W1.grad = W2.grad = None
    h = torch.tanh(X @ W1)
    out = h @ W2
    ((out - y) ** 2).mean().backward()
    with torch.no_grad():
        d_out = 2 * (out - y) / 20
        dW2, dW1 = h.T @ d_out, X.T @ (d_out @ W2.T * (1 - h ** 2))
        assert torch.allclose(dW1, W1.grad, atol=1e-5) and torch.allclose(dW2, W2.grad, atol=1e-5)
        W1 -= 0.1 * dW1
        W2 -= 0.1 * dW2
