"""The slope of demand with respect to price is wanted for each of ten shops."""
# expect: non-scalar-backward
# raises: scalar outputs

# %% setup
demand = nn.Sequential(nn.Linear(1, 6), nn.Tanh(), nn.Linear(6, 1), nn.Softplus())
price = torch.linspace(1, 3, 10)[:, None].requires_grad_()
# %% check
sold = demand(price)  # <- cause
(slope,) = torch.autograd.grad(sold, price)  # <- cause
print((slope * price / sold).detach().flatten())
# %% fixed check
sold = demand(price)
(slope,) = torch.autograd.grad(sold.sum(), price)
print((slope * price / sold).detach().flatten())
