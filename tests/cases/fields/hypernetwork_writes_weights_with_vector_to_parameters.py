"""A hypernetwork generates the weights of a small layer; only the shared readout learns."""
# expect: graph-detached

# %% setup
from torch.nn.utils import vector_to_parameters

class Hyper(nn.Module):
    def __init__(self):
        super().__init__()
        self.make = nn.Linear(2, 20)
        self.target = nn.Linear(3, 5).requires_grad_(False)
        self.readout = nn.Linear(5, 1)

    def forward(self, task, x):
        flat = self.make(task)
        vector_to_parameters(flat, self.target.parameters())  # <- cause
        return self.readout(self.target(x).tanh())

model = Hyper()
opt = torch.optim.Adam([*model.make.parameters(), *model.readout.parameters()], lr=0.01)
# %% fixed setup
from torch.nn.utils import vector_to_parameters

class Hyper(nn.Module):
    def __init__(self):
        super().__init__()
        self.make = nn.Linear(2, 20)
        self.target = nn.Linear(3, 5).requires_grad_(False)
        self.readout = nn.Linear(5, 1)

    def forward(self, task, x):
        flat = self.make(task)
        return self.readout(F.linear(x, flat[:15].view(5, 3), flat[15:]).tanh())

model = Hyper()
opt = torch.optim.Adam([*model.make.parameters(), *model.readout.parameters()], lr=0.01)
# %% check
for task in torch.randn(10, 2):
    x = torch.randn(16, 3)
    opt.zero_grad()
    F.mse_loss(model(task, x)[:, 0], x[:, :2] @ task).backward()
    opt.step()
# %% proof
model.make.weight.grad is None
