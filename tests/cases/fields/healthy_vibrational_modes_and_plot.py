"""Normal modes come from differentiating the forces again; the spectrum is then drawn from a graph-free copy."""
# expect: none

# %% setup
import matplotlib.pyplot as plt

def chain_energy(x):
    stretch = x.diff() - 1
    return (stretch ** 2 + 0.1 * stretch ** 4).sum()
# %% check
x = torch.tensor([0.0, 1.02, 1.99, 3.01], requires_grad=True)
(slope,) = torch.autograd.grad(chain_energy(x), x, create_graph=True)
(hessian,) = torch.autograd.grad(slope, x, torch.eye(4), is_grads_batched=True)
frequencies = torch.linalg.eigvalsh(hessian).clamp(min=0).sqrt()
fig, ax = plt.subplots()
ax.plot(frequencies, "o")
ax.plot(slope.numpy(force=True))
plt.close(fig)
