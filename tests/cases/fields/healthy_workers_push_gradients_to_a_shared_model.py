"""A3C-style workers compute gradients on local copies; the shared optimizer applies them."""
# expect: none

# %% setup
shared, workers = nn.Linear(4, 1), [nn.Linear(4, 1) for _ in range(3)]
opt = torch.optim.RMSprop(shared.parameters(), lr=0.01)
# %% check
for tick in range(15):
    local = workers[tick % 3]
    local.load_state_dict(shared.state_dict())
    local.zero_grad()
    x = torch.randn(10, 4)
    F.mse_loss(local(x), x[:, :1]).backward()
    for mine, theirs in zip(local.parameters(), shared.parameters()):
        theirs._grad = mine.grad
    opt.step()
