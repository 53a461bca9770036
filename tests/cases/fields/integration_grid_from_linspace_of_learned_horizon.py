"""A dosing model should learn both its rate and the length of the infusion; the length never changes."""
# expect: graph-detached

# %% setup
class Infusion(nn.Module):
    def __init__(self):
        super().__init__()
        self.rate, self.hours = nn.Parameter(torch.tensor(1.0)), nn.Parameter(torch.tensor(2.0))

    def grid(self, n=25):
        return torch.linspace(0, float(self.hours), n)  # <- cause

    def forward(self, clearance):
        t = self.grid()
        return torch.trapezoid(self.rate * torch.exp(-clearance[:, None] * t), t)

    def describe(self):
        return f"{float(self.rate.detach()):.2f} mg/h for {self.hours.item():.2f} h"

model, clearance = Infusion(), torch.rand(20) + 0.1
exposure = 1.5 * (1 - torch.exp(-3 * clearance)) / clearance
# %% fixed setup
class Infusion(nn.Module):
    def __init__(self):
        super().__init__()
        self.rate, self.hours = nn.Parameter(torch.tensor(1.0)), nn.Parameter(torch.tensor(2.0))

    def grid(self, n=25):
        return torch.linspace(0, 1, n) * self.hours

    def forward(self, clearance):
        t = self.grid()
        return torch.trapezoid(self.rate * torch.exp(-clearance[:, None] * t), t)

    def describe(self):
        return f"{float(self.rate.detach()):.2f} mg/h for {self.hours.item():.2f} h"

model, clearance = Infusion(), torch.rand(20) + 0.1
exposure = 1.5 * (1 - torch.exp(-3 * clearance)) / clearance
# %% check
opt = torch.optim.Adam(model.parameters(), lr=0.05)
for i in range(10):
    opt.zero_grad()
    F.mse_loss(model(clearance), exposure).backward()
    opt.step()
    print(model.describe())
# %% proof
model.hours.grad is None
