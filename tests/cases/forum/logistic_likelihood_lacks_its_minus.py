"""Logistic regression from the formula: the loss falls and accuracy goes to zero."""
# expect: loss-rises

# %% setup
X = torch.randn(120, 4)
y = (X[:, 0] + X[:, 3] > 0).float()
lin = nn.Linear(4, 1)
def bce(p, y):
    return (y * torch.log(p + 1e-7) + (1 - y) * torch.log(1 - p + 1e-7)).mean()  # <- cause
# %% check
opt = torch.optim.SGD(lin.parameters(), lr=0.1)
for epoch in range(40):
    p = torch.sigmoid(lin(X)).squeeze(1)
    loss = bce(p, y)  # <- cause
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% fixed setup
X = torch.randn(120, 4)
y = (X[:, 0] + X[:, 3] > 0).float()
lin = nn.Linear(4, 1)
def bce(p, y):
    return -(y * torch.log(p + 1e-7) + (1 - y) * torch.log(1 - p + 1e-7)).mean()
# %% proof
((p > 0.5).float() == y).float().mean().item() < 0.5
