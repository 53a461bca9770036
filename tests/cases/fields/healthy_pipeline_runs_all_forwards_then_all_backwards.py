"""A pipeline schedule queues the live losses of four micro-batches and drains the queue before each step."""
# expect: none

# %% setup
from collections import deque

stages = nn.ModuleList([nn.Sequential(nn.Linear(5, 9), nn.Tanh()), nn.Linear(9, 1)])
x, y = torch.randn(32, 5), torch.randn(32, 1)
# %% check
opt, in_flight = torch.optim.SGD(stages.parameters(), lr=0.05), deque()
for _ in range(6):
    opt.zero_grad()
    for part, wanted in zip(x.chunk(4), y.chunk(4)):
        in_flight.append(F.mse_loss(stages[1](stages[0](part)), wanted) / 4)
    print(round(sum(loss.item() for loss in in_flight), 4))
    while in_flight:
        in_flight.pop().backward()
    opt.step()
