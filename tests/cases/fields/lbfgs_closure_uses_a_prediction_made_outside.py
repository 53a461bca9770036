"""A dose-response curve is fitted with L-BFGS; the very first optimizer step raises about a second backward."""
# expect: graph-reused
# raises: backward through the graph a second time

# %% setup
log_dose = torch.linspace(-3, 3, 25)
viable = 0.9 * torch.sigmoid(1.5 * (0.5 - log_dose)) + 0.02 * torch.randn(25)

def hill(theta):
    return theta[0] * torch.sigmoid(theta[1] * (theta[2] - log_dose))  # <- cause
# %% check
theta = torch.tensor([1.0, 1.0, 0.0], requires_grad=True)
opt = torch.optim.LBFGS([theta], max_iter=4, line_search_fn="strong_wolfe")
for round_ in range(2):
    predicted = hill(theta)  # <- cause

    def closure():
        opt.zero_grad()
        loss = F.mse_loss(predicted, viable)
        loss.backward()
        return loss

    print(opt.step(closure).item())
# %% fixed check
theta = torch.tensor([1.0, 1.0, 0.0], requires_grad=True)
opt = torch.optim.LBFGS([theta], max_iter=4, line_search_fn="strong_wolfe")
for round_ in range(2):

    def closure():
        opt.zero_grad()
        predicted = hill(theta)
        loss = F.mse_loss(predicted, viable)
        loss.backward()
        return loss

    print(opt.step(closure).item())
