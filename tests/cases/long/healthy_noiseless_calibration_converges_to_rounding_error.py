"""A noiseless colour calibration is fitted until the loss and its gradients are nothing but rounding error."""
# expect: none

# %% setup
raw = torch.randn(200, 3)
true_colour = raw @ torch.randn(3, 3) + 0.5
matrix = nn.Linear(3, 3)
# %% check
opt = torch.optim.SGD(matrix.parameters(), lr=0.01, momentum=0.5)
for epoch in range(450):
    for rows in torch.randperm(200).split(32):
        loss = F.mse_loss(matrix(raw[rows]), true_colour[rows])
        opt.zero_grad()
        loss.backward()
        opt.step()
    if epoch % 75 == 74:
        print(f"epoch {epoch}: {loss.item():.2e}")
