"""A noiseless fit is converted to float64 for the last stage, and its gradients fall to rounding level."""
# expect: none

# %% setup
x = torch.randn(250, 4, dtype=torch.float64)
y = x @ torch.randn(4, 2, dtype=torch.float64) + 0.5
def batches(size=16):
    for rows in torch.randperm(len(x)).split(size):
        yield x[rows], y[rows]

model = nn.Linear(4, 2)
# %% check
for dtype, lr, epochs in [(torch.float32, 0.006, 86), (torch.float64, 0.15, 40)]:
    model.to(dtype)
    opt = torch.optim.SGD(model.parameters(), lr=lr)
    for _ in range(epochs):
        for xb, yb in batches():
            loss = F.mse_loss(model(xb.to(dtype)), yb.to(dtype))
            opt.zero_grad()
            loss.backward()
            opt.step()
    print(dtype, loss.item())
