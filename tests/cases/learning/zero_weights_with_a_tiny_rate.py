"""The weights start at zero, and the rate keeps them there."""
# expect: learning-rate-too-low

# %% setup
X = torch.randn(160, 5)
y = X @ torch.tensor([1.0, -2, 0.5, 0, 1]) + 0.1 * torch.randn(160)
# %% check
w = torch.zeros(5, requires_grad=True)
opt = torch.optim.SGD([w], lr=1e-7)  # <- cause
for epoch in range(100):
    loss = F.mse_loss(X @ w, y)
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% fixed check
w = torch.zeros(5, requires_grad=True)
opt = torch.optim.SGD([w], lr=1e-1)
for epoch in range(100):
    loss = F.mse_loss(X @ w, y)
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% proof
not loss < 1
