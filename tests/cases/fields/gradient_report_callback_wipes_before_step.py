"""With a gradient-norm callback attached, a small training framework stops learning."""
# expect: step-order

# %% setup
class NormReport:
    def __init__(self):
        self.values = []

    def after_backward(self, loop):
        self.values.append(sum(p.grad.norm().item() for p in loop.model.parameters()))
        loop.model.zero_grad()  # <- cause

class Loop:
    def __init__(self, model, callbacks):
        self.model, self.callbacks = model, callbacks
        self.opt = torch.optim.Adam(model.parameters(), lr=0.01)

    def run(self, batches):
        for x in batches:
            self.opt.zero_grad()
            F.mse_loss(self.model(x), x.flip(1)).backward()
            for callback in self.callbacks:
                callback.after_backward(self)
            self.opt.step()

model = nn.Linear(4, 4)
start = model.weight.detach().clone()
# %% fixed setup
class NormReport:
    def __init__(self):
        self.values = []

    def after_backward(self, loop):
        self.values.append(sum(p.grad.norm().item() for p in loop.model.parameters()))

class Loop:
    def __init__(self, model, callbacks):
        self.model, self.callbacks = model, callbacks
        self.opt = torch.optim.Adam(model.parameters(), lr=0.01)

    def run(self, batches):
        for x in batches:
            self.opt.zero_grad()
            F.mse_loss(self.model(x), x.flip(1)).backward()
            for callback in self.callbacks:
                callback.after_backward(self)
            self.opt.step()

model = nn.Linear(4, 4)
start = model.weight.detach().clone()
# %% check
Loop(model, [NormReport()]).run(torch.randn(10, 8, 4))
# %% proof
torch.equal(start, model.weight)
