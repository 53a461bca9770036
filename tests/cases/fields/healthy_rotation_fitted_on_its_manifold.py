"""The gradient is projected to the tangent space and the step retracted with a matrix exponential."""
# expect: none

# %% setup
cloud = torch.randn(20, 3)
truth = torch.matrix_exp(torch.tensor([[0, 0.5, 0.2], [-0.5, 0, 0.1], [-0.2, -0.1, 0]]))
R = nn.Parameter(torch.eye(3))
# %% check
for step in range(40):
    R.grad = None
    F.mse_loss(cloud @ R, cloud @ truth).backward()
    with torch.no_grad():
        skew = R.T @ R.grad - R.grad.T @ R
        R.copy_(R @ torch.matrix_exp(-0.5 * skew))
