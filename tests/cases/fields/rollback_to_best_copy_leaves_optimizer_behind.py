"""A trainer rolls back to its best weights halfway and lowers the rate; nothing improves afterwards."""
# expect: not-in-optimizer

# %% setup
import copy

class Trainer:
    def __init__(self, model):
        self.model, self.best = model, (float("inf"), None)
        self.opt = torch.optim.SGD(model.parameters(), lr=0.05)

    def fit(self, x, y, epochs):
        self.log = []
        for epoch in range(epochs):
            if epoch == 6:
                self.model = self.best[1]
                self.opt.param_groups[0]["lr"] /= 2
            self.model.zero_grad()
            loss = F.mse_loss(self.model(x), y)
            if loss.item() < self.best[0]:
                self.best = loss.item(), copy.deepcopy(self.model)
            loss.backward()
            self.opt.step()
            self.log.append(loss.item())

x = torch.randn(30, 4)
# %% fixed setup
import copy

class Trainer:
    def __init__(self, model):
        self.model, self.best = model, (float("inf"), None)
        self.opt = torch.optim.SGD(model.parameters(), lr=0.05)

    def fit(self, x, y, epochs):
        self.log = []
        for epoch in range(epochs):
            if epoch == 6:
                self.model.load_state_dict(self.best[1].state_dict())
                self.opt.param_groups[0]["lr"] /= 2
            self.model.zero_grad()
            loss = F.mse_loss(self.model(x), y)
            if loss.item() < self.best[0]:
                self.best = loss.item(), copy.deepcopy(self.model)
            loss.backward()
            self.opt.step()
            self.log.append(loss.item())

x = torch.randn(30, 4)
# %% check
trainer = Trainer(nn.Sequential(nn.Linear(4, 8), nn.Tanh(), nn.Linear(8, 1)))
trainer.fit(x, x.sum(1, keepdim=True), 16)
# %% proof
trainer.log[-1] == trainer.log[-5]
