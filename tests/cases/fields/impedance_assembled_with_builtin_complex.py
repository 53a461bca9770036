"""Resistance and capacitance of a cell are fitted to an impedance spectrum; the first backward raises."""
# expect: graph-detached
# raises: does not require grad

# %% setup
from dataclasses import dataclass, field

@dataclass
class Circuit:
    log_r: torch.Tensor = field(default_factory=lambda: torch.zeros((), requires_grad=True))
    log_c: torch.Tensor = field(default_factory=lambda: torch.zeros((), requires_grad=True))

omegas = [0.5, 1.0, 2.0, 4.0, 8.0]
measured = torch.tensor([complex(2.0, -1 / (0.4 * w)) for w in omegas])
# %% check
def spectrum(circuit):
    r, c = circuit.log_r.exp(), circuit.log_c.exp()
    points = [complex(r, -1 / (c * w)) for w in omegas]  # <- cause
    return torch.tensor(points)  # <- cause

cell = Circuit()
opt = torch.optim.Adam([cell.log_r, cell.log_c], lr=0.05)
for it in range(12):
    print(f"R = {cell.log_r.exp().item():.3f}")
    misfit = (spectrum(cell) - measured).abs().square().mean()
    opt.zero_grad()
    misfit.backward()
    opt.step()
# %% fixed check
def spectrum(circuit):
    r, c = circuit.log_r.exp(), circuit.log_c.exp()
    points = [torch.complex(r, -1 / (c * w)) for w in omegas]
    return torch.stack(points)

cell = Circuit()
opt = torch.optim.Adam([cell.log_r, cell.log_c], lr=0.05)
for it in range(12):
    print(f"R = {cell.log_r.exp().item():.3f}")
    misfit = (spectrum(cell) - measured).abs().square().mean()
    opt.zero_grad()
    misfit.backward()
    opt.step()
