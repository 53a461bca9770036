"""With one sample to a step, the loss jumps about by factors of a hundred."""
# expect: none

# %% setup
X = torch.randn(160, 5)
y = X @ torch.tensor([1.0, -2, 0.5, 0, 1]) + 0.1 * torch.randn(160)
# %% check
w = (0.01 * torch.randn(5)).requires_grad_()
opt = torch.optim.SGD([w], lr=0.05)
for row, target in list(zip(X, y))[:12]:
    loss = (row @ w - target) ** 2
    opt.zero_grad()
    loss.backward()
    opt.step()
