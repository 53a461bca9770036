"""A Poisson model of claims weights each policy by its exposure."""
# expect: non-scalar-backward
# raises: scalar outputs

# %% setup
policies, exposure = torch.randn(40, 4), torch.rand(40) + 0.1
claims, glm = torch.poisson(exposure), nn.Linear(4, 1)
criterion = nn.PoissonNLLLoss(reduction="none")
# %% check
opt = torch.optim.SGD(glm.parameters(), lr=0.1)
for epoch in range(6):
    loss = exposure * criterion(glm(policies)[:, 0], claims)  # <- cause
    opt.zero_grad()
    loss.backward()  # <- cause
    opt.step()
# %% fixed check
opt = torch.optim.SGD(glm.parameters(), lr=0.1)
for epoch in range(6):
    loss = (exposure * criterion(glm(policies)[:, 0], claims)).mean()
    opt.zero_grad()
    loss.backward()
    opt.step()
