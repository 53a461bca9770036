"""A fraud detector is to be trained directly on the F1 score."""
# expect: non-differentiable-op
# raises: does not require grad

# %% setup
def f1_loss(prob, y):
    flagged = prob.ge(0.5).float()  # <- cause
    return 1 - 2 * (flagged * y).sum() / (flagged.sum() + y.sum() + 1e-6)

payments = torch.randn(80, 5)
fraud = (payments[:, 0] > 1).float()
net = nn.Linear(5, 1)
# %% fixed setup
def f1_loss(prob, y):
    flagged = prob
    return 1 - 2 * (flagged * y).sum() / (flagged.sum() + y.sum() + 1e-6)

payments = torch.randn(80, 5)
fraud = (payments[:, 0] > 1).float()
net = nn.Linear(5, 1)
# %% check
opt = torch.optim.SGD(net.parameters(), lr=0.3)
for epoch in range(6):
    opt.zero_grad()
    f1_loss(net(payments).sigmoid()[:, 0], fraud).backward()
    opt.step()
