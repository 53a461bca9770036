"""A NumPy linear solver is wrapped in a custom Function with a correct adjoint, to fit the conductances of a heat network."""
# expect: none

# %% setup
import numpy as np

class Solve(torch.autograd.Function):
    @staticmethod
    def forward(ctx, matrix, load):
        x = torch.from_numpy(np.linalg.solve(matrix.detach().numpy(), load.numpy()))
        ctx.save_for_backward(matrix, x)
        return x

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx, g):
        matrix, x = ctx.saved_tensors
        adjoint = torch.from_numpy(np.linalg.solve(matrix.detach().numpy().T, g.numpy()))
        return -torch.outer(adjoint, x), None

incidence = torch.eye(5, dtype=torch.double) - torch.eye(5, dtype=torch.double).roll(1, 1).triu()
load, measured = torch.ones(5, dtype=torch.double), torch.tensor([9.0, 8, 7, 5, 3], dtype=torch.double)
# %% check
log_k = torch.zeros(5, dtype=torch.double, requires_grad=True)
opt = torch.optim.Adam([log_k], lr=0.05)
for it in range(10):
    opt.zero_grad()
    loss = F.mse_loss(Solve.apply(incidence.T @ torch.diag(log_k.exp()) @ incidence, load), measured)
    loss.backward()
    opt.step()
print(loss.item())
