"""A house-price model was stable until progress was printed only every tenth step; now the loss moves in waves."""
# expect: missing-zero-grad

# %% setup
rooms = torch.randn(64, 5)
prices = rooms @ torch.randn(5, 1) + 0.1 * torch.randn(64, 1)
model = nn.Linear(5, 1)
# %% check
class Fitter:
    def __init__(self, model, log_every):
        self.model, self.log_every, self.history = model, log_every, []
        self.optimizer = torch.optim.SGD(model.parameters(), lr=0.05)

    def fit(self, steps):
        for step in range(steps):
            loss = F.mse_loss(self.model(rooms), prices)
            self.history.append(loss.item())
            if step % self.log_every == 0:
                print(f"step {step}: {self.history[-1]:.3f}")
                self.optimizer.zero_grad()
            loss.backward()
            self.optimizer.step()

fitter = Fitter(model, log_every=10)
fitter.fit(30)
# %% fixed check
class Fitter:
    def __init__(self, model, log_every):
        self.model, self.log_every, self.history = model, log_every, []
        self.optimizer = torch.optim.SGD(model.parameters(), lr=0.05)

    def fit(self, steps):
        for step in range(steps):
            loss = F.mse_loss(self.model(rooms), prices)
            self.history.append(loss.item())
            if step % self.log_every == 0:
                print(f"step {step}: {self.history[-1]:.3f}")
            self.optimizer.zero_grad()
            loss.backward()
            self.optimizer.step()

fitter = Fitter(model, log_every=10)
fitter.fit(30)
# %% proof
any(b > a + 1e-3 for a, b in zip(fitter.history, fitter.history[1:]))
