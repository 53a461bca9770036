"""The best place for a depot is sought, starting from the first customer's address."""
# expect: nan-gradient

# %% setup
customers = torch.randn(12, 2)
depot = customers[0].clone().requires_grad_()

def mileage(p):
    return torch.sqrt(((customers - p) ** 2).sum(1)).sum()  # <- cause
# %% fixed setup
customers = torch.randn(12, 2)
depot = customers[0].clone().requires_grad_()

def mileage(p):
    return torch.sqrt(((customers - p) ** 2).sum(1) + 1e-9).sum()
# %% check
opt = torch.optim.SGD([depot], lr=0.02)
for it in range(8):
    opt.zero_grad()
    mileage(depot).backward()
    opt.step()
print(depot)
# %% proof
depot.isnan().any()
