"""The ridge strength is learned on held-out rows through a closed-form solve; the coefficients are never leaves."""
# expect: none

# %% setup
features = torch.randn(40, 8)
target = features[:, :2].sum(1) + torch.randn(40)
fit_x, held_x, fit_y, held_y = features[:16], features[16:], target[:16], target[16:]
gram, moment = fit_x.T @ fit_x, fit_x.T @ fit_y
# %% check
log_strength = torch.tensor(0.0, requires_grad=True)
for _ in range(10):
    coefficients = torch.linalg.solve(gram + log_strength.exp() * torch.eye(8), moment)
    error = F.mse_loss(held_x @ coefficients, held_y)
    (slope,) = torch.autograd.grad(error, log_strength)
    log_strength = (log_strength - 0.5 * slope).detach().requires_grad_()
print(log_strength.exp().item(), error.item())
