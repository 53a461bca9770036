"""A mixing layer is kept orthogonal by a Cayley map; it stays orthogonal, but also stays exactly where it began."""
# expect: graph-detached

# %% setup
import numpy as np
from torch.nn.utils import parametrize

class Cayley(nn.Module):
    def forward(self, raw):
        skew = raw.triu(1) - raw.triu(1).T
        eye = torch.eye(len(raw))
        solved = np.linalg.solve((eye + skew).numpy(force=True), (eye - skew).numpy(force=True))  # <- cause
        return torch.from_numpy(solved)  # <- cause

unmix = nn.Sequential(nn.Linear(4, 4), nn.Tanh(), nn.Linear(4, 2))
parametrize.register_parametrization(unmix[0], "weight", Cayley())
microphones = torch.randn(48, 4)
voices = microphones[:, [2, 0]]
# %% fixed setup
import numpy as np
from torch.nn.utils import parametrize

class Cayley(nn.Module):
    def forward(self, raw):
        skew = raw.triu(1) - raw.triu(1).T
        eye = torch.eye(len(raw))
        return torch.linalg.solve(eye + skew, eye - skew)

unmix = nn.Sequential(nn.Linear(4, 4), nn.Tanh(), nn.Linear(4, 2))
parametrize.register_parametrization(unmix[0], "weight", Cayley())
microphones = torch.randn(48, 4)
voices = microphones[:, [2, 0]]
# %% check
opt = torch.optim.Adam(unmix.parameters(), lr=0.02)
for step in range(10):
    opt.zero_grad()
    loss = F.mse_loss(unmix(microphones), voices)
    loss.backward()
    opt.step()
mixing = unmix[0].weight.detach().numpy()
print("orthogonality error", np.abs(mixing @ mixing.T - np.eye(4)).max())
# %% proof
unmix[0].parametrizations.weight.original.grad is None
