"""Two constants of a damped spring live in a dataclass and are passed on as keywords; the fit never moves them."""
# expect: not-in-optimizer | unused-parameter | graph-detached

# %% setup
from dataclasses import dataclass, asdict

@dataclass
class Spring:
    damping: torch.Tensor
    frequency: torch.Tensor

def position(t, damping, frequency):
    return torch.exp(-damping * t) * torch.cos(frequency * t)

def simulate(spring, t):
    return position(t, **asdict(spring))  # <- cause

t = torch.linspace(0, 3, 40)
measured = position(t, 0.5, 2.2)
spring = Spring(torch.tensor(0.2, requires_grad=True), torch.tensor(2.0, requires_grad=True))
# %% fixed setup
from dataclasses import dataclass, asdict

@dataclass
class Spring:
    damping: torch.Tensor
    frequency: torch.Tensor

def position(t, damping, frequency):
    return torch.exp(-damping * t) * torch.cos(frequency * t)

def simulate(spring, t):
    return position(t, **vars(spring))

t = torch.linspace(0, 3, 40)
measured = position(t, 0.5, 2.2)
spring = Spring(torch.tensor(0.2, requires_grad=True), torch.tensor(2.0, requires_grad=True))
# %% check
opt = torch.optim.Adam([spring.damping, spring.frequency], lr=0.02)
for i in range(12):
    opt.zero_grad()
    F.mse_loss(simulate(spring, t), measured).backward()
    opt.step()
# %% proof
spring.damping.grad is None
