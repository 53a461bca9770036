"""A feature-selection penalty is added in the last stage of a trainer, and backward refuses the loss."""
# expect: non-scalar-backward
# raises: only for scalar outputs

# %% setup
x = torch.randn(310, 9)
y = (x @ torch.randn(9, 1) / 2).tanh() + 0.1 * torch.randn(310, 1)
(x, x_val), (y, y_val) = x.split(250), y.split(250)
def batches(size=16):
    for rows in torch.randperm(len(x)).split(size):
        yield x[rows], y[rows]

class Trainer:
    def __init__(self, net, select_from):
        self.net, self.select_from, self.steps = net, select_from, 0
        self.opt = torch.optim.Adam(net.parameters(), lr=4e-3)

    def loss(self, xb, yb):
        loss = F.mse_loss(self.net(xb), yb)
        if self.steps >= self.select_from:
            loss = loss + 1e-3 * self.net[0].weight.norm(dim=0)  # <- cause
        return loss

    def fit(self, epochs):
        for _ in range(epochs):
            for xb, yb in batches():
                self.opt.zero_grad()
                self.loss(xb, yb).backward()  # <- cause
                self.opt.step()
                self.steps += 1
# %% fixed setup
x = torch.randn(310, 9)
y = (x @ torch.randn(9, 1) / 2).tanh() + 0.1 * torch.randn(310, 1)
(x, x_val), (y, y_val) = x.split(250), y.split(250)
def batches(size=16):
    for rows in torch.randperm(len(x)).split(size):
        yield x[rows], y[rows]

class Trainer:
    def __init__(self, net, select_from):
        self.net, self.select_from, self.steps = net, select_from, 0
        self.opt = torch.optim.Adam(net.parameters(), lr=4e-3)

    def loss(self, xb, yb):
        loss = F.mse_loss(self.net(xb), yb)
        if self.steps >= self.select_from:
            loss = loss + 1e-3 * self.net[0].weight.norm(dim=0).sum()
        return loss

    def fit(self, epochs):
        for _ in range(epochs):
            for xb, yb in batches():
                self.opt.zero_grad()
                self.loss(xb, yb).backward()
                self.opt.step()
                self.steps += 1
# %% check
trainer = Trainer(nn.Sequential(nn.Linear(9, 10), nn.Tanh(), nn.Linear(10, 1)), select_from=1500)
trainer.fit(115)
