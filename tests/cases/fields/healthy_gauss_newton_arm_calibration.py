"""Link lengths are calibrated row by row: backward is called once per residual on a retained graph to fill a Jacobian."""
# expect: none

# %% setup
angles = torch.rand(6, 2) * 2

def reach(lengths):
    return lengths[0] * angles[:, 0].cos() + lengths[1] * angles.sum(1).cos()

measured = reach(torch.tensor([0.52, 0.37])) + 0.002 * torch.randn(6)
# %% check
lengths = torch.tensor([0.5, 0.4], requires_grad=True)
for it in range(3):
    residual = reach(lengths) - measured
    jacobian = torch.empty(6, 2)
    for row, pick in enumerate(torch.eye(6)):
        lengths.grad = None
        residual.backward(pick, retain_graph=True)
        jacobian[row] = lengths.grad
    move = torch.linalg.solve(jacobian.T @ jacobian + 0.05 * torch.eye(2), jacobian.T @ residual.detach())
    lengths = (lengths - move).detach().requires_grad_()
print(lengths.tolist())
