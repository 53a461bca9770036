"""A fit starts well and then blows up; the schedule was meant to halve the rate every five epochs."""
# expect: exploding-gradient | learning-rate-too-high

# %% setup
from dataclasses import dataclass

@dataclass
class Plan:
    lr: float = 0.2
    every: int = 5
    divide_by: float = 2.0

    def build(self, model):
        opt = torch.optim.SGD(model.parameters(), lr=self.lr)
        return opt, torch.optim.lr_scheduler.StepLR(opt, self.every, self.divide_by)

model, x = nn.Linear(4, 1), torch.randn(50, 4)
y = x.sum(1, keepdim=True) + 0.1 * torch.randn(50, 1)
# %% fixed setup
from dataclasses import dataclass

@dataclass
class Plan:
    lr: float = 0.2
    every: int = 5
    divide_by: float = 2.0

    def build(self, model):
        opt = torch.optim.SGD(model.parameters(), lr=self.lr)
        return opt, torch.optim.lr_scheduler.StepLR(opt, self.every, 1 / self.divide_by)

model, x = nn.Linear(4, 1), torch.randn(50, 4)
y = x.sum(1, keepdim=True) + 0.1 * torch.randn(50, 1)
# %% check
opt, schedule = Plan().build(model)
for epoch in range(30):
    opt.zero_grad()
    loss = F.mse_loss(model(x), y)
    loss.backward()
    opt.step()
    schedule.step()
# %% proof
loss.item() > 1e8
