"""Adam from the paper, with autograd.grad and fresh leaves at every step."""
# expect: none

# %% setup
X = torch.randn(80, 2)
y = X[:, :1] * X[:, 1:]
params = [(0.5 * torch.randn(s)).requires_grad_() for s in [(2, 16), (16,), (16, 1)]]
m, v = [torch.zeros_like(p) for p in params], [torch.zeros_like(p) for p in params]
# %% check
for t in range(1, 81):
    loss = ((torch.tanh(X @ params[0] + params[1]) @ params[2] - y) ** 2).mean()
    for i, g in enumerate(torch.autograd.grad(loss, params)):
        m[i] = 0.9 * m[i] + 0.1 * g
        v[i] = 0.999 * v[i] + 0.001 * g * g
        move = 0.03 * (m[i] / (1 - 0.9 ** t)) / ((v[i] / (1 - 0.999 ** t)).sqrt() + 1e-8)
        params[i] = (params[i] - move).detach().requires_grad_()
print(loss.item())
