"""A budget moves towards the channel with the best gradient: an argmax of .grad and no optimizer at all."""
# expect: none

# %% setup
reach, saturation = torch.tensor([3.0, 2.0, 2.5, 1.0]), torch.tensor([4.0, 2.0, 6.0, 1.0])

def customers(budget):
    return (reach * (1 - torch.exp(-saturation * budget))).sum()
# %% check
budget = torch.full((4,), 0.25)
for k in range(12):
    trial = budget.clone().requires_grad_()
    customers(trial).backward()
    corner = F.one_hot(trial.grad.argmax(), 4).float()
    budget = torch.lerp(budget, corner, 2 / (k + 4))
print(budget.numpy().round(2), float(customers(budget)))
