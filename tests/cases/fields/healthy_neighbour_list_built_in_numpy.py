"""A neighbour list is found in NumPy from detached positions, while the distances themselves stay in the graph."""
# expect: none

# %% setup
import numpy as np

def neighbours(pos, cutoff):
    p = pos.detach().numpy()
    close = np.linalg.norm(p[:, None] - p, axis=-1) < cutoff
    return torch.from_numpy(np.argwhere(np.triu(close, 1))).T
# %% check
beads = (2 * torch.rand(16, 3)).requires_grad_()
opt = torch.optim.SGD([beads], lr=0.05)
for step in range(12):
    if step % 4 == 0:
        i, j = neighbours(beads, 1.2)
    overlap = F.relu(0.9 - (beads[i] - beads[j]).norm(dim=1)).square().sum()
    opt.zero_grad()
    overlap.backward()
    opt.step()
print(overlap.item())
