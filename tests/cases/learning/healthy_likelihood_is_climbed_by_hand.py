"""Gradient ascent on a log-likelihood, as in a statistics course."""
# expect: none

# %% setup
X = torch.randn(160, 6)
y = (X[:, 0] - X[:, 1] > 0).float()
# %% check
w = torch.zeros(6, requires_grad=True)
for step in range(30):
    p = torch.sigmoid(X @ w)
    likelihood = (y * p.log() + (1 - y) * (1 - p).log()).mean()
    likelihood.backward()
    with torch.no_grad():
        w += 0.5 * w.grad
    w.grad = None
