"""Dropout is raised from zero only for the last epochs, against overfitting; backward fails as soon as it is."""
# expect: saved-tensor-modified
# raises: modified by an inplace operation
# needs: --trace all

# %% setup
x = torch.randn(310, 7)
y = (x @ torch.randn(7, 1) / 2).tanh() + 0.1 * torch.randn(310, 1)
(x, x_val), (y, y_val) = x.split(250), y.split(250)
def batches(size=16):
    for rows in torch.randperm(len(x)).split(size):
        yield x[rows], y[rows]

class Regressor(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.last, self.rate = nn.Linear(7, 16), nn.Linear(16, 1), 0.0

    def forward(self, rows):
        hidden = torch.tanh(self.first(rows))
        hidden = F.dropout(hidden, self.rate, self.training, inplace=True)  # <- cause
        return self.last(hidden)

model = Regressor()
# %% fixed setup
x = torch.randn(310, 7)
y = (x @ torch.randn(7, 1) / 2).tanh() + 0.1 * torch.randn(310, 1)
(x, x_val), (y, y_val) = x.split(250), y.split(250)
def batches(size=16):
    for rows in torch.randperm(len(x)).split(size):
        yield x[rows], y[rows]

class Regressor(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.last, self.rate = nn.Linear(7, 16), nn.Linear(16, 1), 0.0

    def forward(self, rows):
        hidden = torch.tanh(self.first(rows))
        hidden = F.dropout(hidden, self.rate, self.training)
        return self.last(hidden)

model = Regressor()
# %% check
opt = torch.optim.Adam(model.parameters(), lr=3e-3)
scores = []
for epoch in range(112):
    model.train()
    model.rate = 0.0 if epoch < 89 else 0.1
    for xb, yb in batches():
        opt.zero_grad()
        F.mse_loss(model(xb), yb).backward()
        opt.step()
    model.eval()
    with torch.no_grad():
        scores.append(F.mse_loss(model(x_val), y_val).item())
