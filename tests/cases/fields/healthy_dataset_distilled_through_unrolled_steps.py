"""Four synthetic points are learned by differentiating through five steps of inner descent."""
# expect: none

# %% setup
real = torch.randn(50, 3)
target = real @ torch.tensor([1.0, -2, 0.5])
xs, ys = torch.randn(4, 3, requires_grad=True), torch.randn(4, requires_grad=True)
opt = torch.optim.Adam([xs, ys], lr=0.05)
# %% check
for outer in range(10):
    w = torch.zeros(3, requires_grad=True)
    for inner in range(5):
        w = w - 0.1 * torch.autograd.grad(F.mse_loss(xs @ w, ys), w, create_graph=True)[0]
    opt.zero_grad()
    F.mse_loss(real @ w, target).backward()
    opt.step()
