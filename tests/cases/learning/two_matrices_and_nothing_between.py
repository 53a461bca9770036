"""A network written with bare tensors should fit a sine."""
# expect: missing-nonlinearity

# %% setup
x = torch.linspace(-4, 4, 80)[:, None]
# %% check
w1, b1 = (0.5 * torch.randn(1, 24)).requires_grad_(), torch.randn(24, requires_grad=True)
w2 = (0.1 * torch.randn(24, 1)).requires_grad_()
opt = torch.optim.Adam([w1, b1, w2], lr=0.03)
for epoch in range(150):
    hidden = x @ w1 + b1  # <- cause
    loss = ((hidden @ w2 - x.sin()) ** 2).mean()  # <- cause
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% fixed check
w1, b1 = (0.5 * torch.randn(1, 24)).requires_grad_(), torch.randn(24, requires_grad=True)
w2 = (0.1 * torch.randn(24, 1)).requires_grad_()
opt = torch.optim.Adam([w1, b1, w2], lr=0.03)
for epoch in range(150):
    hidden = torch.tanh(x @ w1 + b1)
    loss = ((hidden @ w2 - x.sin()) ** 2).mean()
    opt.zero_grad()
    loss.backward()
    opt.step()
