"""The final stage should tune only the head of a wrapped model; its first backward fails."""
# expect: nothing-requires-grad
# raises: does not require grad

# %% setup
from collections import OrderedDict

x = torch.randn(310, 5)
y = (x @ torch.randn(5, 1) / 2).tanh() + 0.1 * torch.randn(310, 1)
(x, x_val), (y, y_val) = x.split(250), y.split(250)
def batches(size=16):
    for rows in torch.randperm(len(x)).split(size):
        yield x[rows], y[rows]

class Standardised(nn.Module):
    def __init__(self, inner):
        super().__init__()
        self.inner = inner
        self.register_buffer("centre", x.mean(0))

    def forward(self, rows):
        return self.inner(rows - self.centre)

def train_only(model, prefix):
    for name, p in model.named_parameters():
        p.requires_grad = name.startswith(prefix)  # <- cause

model = Standardised(nn.Sequential(OrderedDict(body=nn.Linear(5, 12), act=nn.SiLU(), head=nn.Linear(12, 1))))
stages = [("", 90, 5e-3), ("head", 20, 1e-3)]  # <- cause
# %% fixed setup
from collections import OrderedDict

x = torch.randn(310, 5)
y = (x @ torch.randn(5, 1) / 2).tanh() + 0.1 * torch.randn(310, 1)
(x, x_val), (y, y_val) = x.split(250), y.split(250)
def batches(size=16):
    for rows in torch.randperm(len(x)).split(size):
        yield x[rows], y[rows]

class Standardised(nn.Module):
    def __init__(self, inner):
        super().__init__()
        self.inner = inner
        self.register_buffer("centre", x.mean(0))

    def forward(self, rows):
        return self.inner(rows - self.centre)

def train_only(model, prefix):
    for name, p in model.named_parameters():
        p.requires_grad = name.startswith(prefix)

model = Standardised(nn.Sequential(OrderedDict(body=nn.Linear(5, 12), act=nn.SiLU(), head=nn.Linear(12, 1))))
stages = [("", 90, 5e-3), ("inner.head", 20, 1e-3)]
# %% check
for prefix, epochs, lr in stages:
    train_only(model, prefix)  # <- cause
    opt = torch.optim.Adam(model.parameters(), lr=lr)
    for epoch in range(epochs):
        for xb, yb in batches():
            opt.zero_grad()
            F.huber_loss(model(xb), yb).backward()
            opt.step()
