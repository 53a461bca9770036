"""My first gradient descent by hand."""
# expect: inplace-on-leaf
# raises: leaf Variable that requires grad

# %% setup
t_u = torch.linspace(-1, 1, 11)
t_c = 3 * t_u + 1
params = torch.tensor([1.0, 0.0], requires_grad=True)
def training_loop(n_epochs, learning_rate, params):
    for epoch in range(n_epochs):
        if params.grad is not None:
            params.grad.zero_()
        loss = ((params[0] * t_u + params[1] - t_c) ** 2).mean()
        loss.backward()
        params -= learning_rate * params.grad  # <- cause
    return params
# %% check
training_loop(50, 0.1, params)
# %% fixed setup
t_u = torch.linspace(-1, 1, 11)
t_c = 3 * t_u + 1
params = torch.tensor([1.0, 0.0], requires_grad=True)
def training_loop(n_epochs, learning_rate, params):
    for epoch in range(n_epochs):
        if params.grad is not None:
            params.grad.zero_()
        loss = ((params[0] * t_u + params[1] - t_c) ** 2).mean()
        loss.backward()
        with torch.no_grad():
            params -= learning_rate * params.grad
    return params
