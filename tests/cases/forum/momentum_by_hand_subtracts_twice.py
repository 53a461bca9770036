"""I wrote momentum myself and the error climbs steadily."""
# expect: loss-rises
# severity: note

# %% setup
X = torch.randn(64, 3)
y = X @ torch.randn(3, 1)
model = nn.Linear(3, 1)
velocity = [torch.zeros_like(p) for p in model.parameters()]
# %% check
errors = []
for step in range(30):
    model.zero_grad()
    loss = F.mse_loss(model(X), y)
    loss.backward()
    with torch.no_grad():
        for p, v in zip(model.parameters(), velocity):
            v.mul_(0.8).sub_(0.005 * p.grad)  # <- cause
            p -= v  # <- cause
    errors.append(loss.item())
# %% fixed check
errors = []
for step in range(30):
    model.zero_grad()
    loss = F.mse_loss(model(X), y)
    loss.backward()
    with torch.no_grad():
        for p, v in zip(model.parameters(), velocity):
            v.mul_(0.8).sub_(0.005 * p.grad)
            p += v
    errors.append(loss.item())
# %% proof
errors[-1] > errors[0]
