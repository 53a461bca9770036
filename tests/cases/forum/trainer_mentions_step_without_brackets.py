"""My Trainer class reports the same loss in every epoch."""
# expect: weights-not-updated | step-order

# %% setup
class Trainer:
    def __init__(self, model):
        self.model, self.log = model, []
        self.optim = torch.optim.RMSprop(model.parameters(), lr=0.005)
    def run_epoch(self, batches):
        total = 0.0
        for x, y in batches:
            self.optim.zero_grad()
            loss = F.binary_cross_entropy_with_logits(self.model(x), y)
            loss.backward()
            self.optim.step  # <- cause
            total += loss.item()
        self.log.append(total / len(batches))
batches = [(x, (x[:, :1] > 0).float()) for x in torch.randn(4, 24, 5)]
# %% check
trainer = Trainer(nn.Sequential(nn.Linear(5, 12), nn.ReLU(), nn.Linear(12, 1)))
for epoch in range(8):
    trainer.run_epoch(batches)
# %% fixed setup
class Trainer:
    def __init__(self, model):
        self.model, self.log = model, []
        self.optim = torch.optim.RMSprop(model.parameters(), lr=0.005)
    def run_epoch(self, batches):
        total = 0.0
        for x, y in batches:
            self.optim.zero_grad()
            loss = F.binary_cross_entropy_with_logits(self.model(x), y)
            loss.backward()
            self.optim.step()
            total += loss.item()
        self.log.append(total / len(batches))
batches = [(x, (x[:, :1] > 0).float()) for x in torch.randn(4, 24, 5)]
# %% proof
trainer.log[-1] > 0.95 * trainer.log[0]
