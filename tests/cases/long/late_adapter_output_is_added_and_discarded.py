"""An adapter joins when data from a second site arrives; it is run on every batch yet stays as initialised."""
# expect: unused-parameter

# %% setup
x = torch.randn(310, 6)
y = (x @ torch.randn(6, 1) / 2).tanh() + 0.1 * torch.randn(310, 1)
(x, x_val), (y, y_val) = x.split(250), y.split(250)
def batches(size=16):
    for rows in torch.randperm(len(x)).split(size):
        yield x[rows], y[rows]

class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.body, self.out, self.adapter = nn.Linear(6, 10), nn.Linear(10, 1), None

    def forward(self, rows):
        hidden = self.body(rows).tanh()
        if self.adapter is not None:
            hidden.add(self.adapter(hidden), alpha=0.5)  # <- cause
        return self.out(hidden)

model = Model()
# %% fixed setup
x = torch.randn(310, 6)
y = (x @ torch.randn(6, 1) / 2).tanh() + 0.1 * torch.randn(310, 1)
(x, x_val), (y, y_val) = x.split(250), y.split(250)
def batches(size=16):
    for rows in torch.randperm(len(x)).split(size):
        yield x[rows], y[rows]

class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.body, self.out, self.adapter = nn.Linear(6, 10), nn.Linear(10, 1), None

    def forward(self, rows):
        hidden = self.body(rows).tanh()
        if self.adapter is not None:
            hidden = hidden.add(self.adapter(hidden), alpha=0.5)
        return self.out(hidden)

model = Model()
# %% check
opt = torch.optim.Adam(model.parameters(), lr=4e-3)
for epoch in range(115):
    if epoch == 87:
        x, y = torch.cat([x, x_val]), torch.cat([y, y_val])
        model.adapter = nn.Sequential(nn.Linear(10, 3), nn.Tanh(), nn.Linear(3, 10))
        opt.add_param_group({"params": model.adapter.parameters()})
    for xb, yb in batches():
        opt.zero_grad()
        F.mse_loss(model(xb), yb).backward()
        opt.step()
# %% proof
model.adapter[0].weight.grad is None
