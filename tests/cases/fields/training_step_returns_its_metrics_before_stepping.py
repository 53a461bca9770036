"""Metrics were added to a pollen classifier's training step; since then every epoch reports the same loss."""
# expect: step-order | not-in-optimizer

# %% setup
net = nn.Sequential(nn.Linear(7, 12), nn.ReLU(), nn.Linear(12, 4))
batch = {"shape": torch.randn(32, 7), "plant": torch.randint(4, (32,))}
# %% check
class Task:
    def __init__(self, net):
        self.net, self.opt = net, torch.optim.Adam(net.parameters(), lr=0.01)

    def training_step(self, batch, metrics=True):
        self.opt.zero_grad()
        logits = self.net(batch["shape"])
        loss = F.cross_entropy(logits, batch["plant"])
        loss.backward()
        if metrics:
            return {"loss": loss.item(), "hits": logits.argmax(1).eq(batch["plant"]).sum().item()}
        self.opt.step()

task = Task(net)
reports = [task.training_step(batch) for _ in range(10)]
print(reports[0], reports[-1])
# %% fixed check
class Task:
    def __init__(self, net):
        self.net, self.opt = net, torch.optim.Adam(net.parameters(), lr=0.01)

    def training_step(self, batch, metrics=True):
        self.opt.zero_grad()
        logits = self.net(batch["shape"])
        loss = F.cross_entropy(logits, batch["plant"])
        loss.backward()
        self.opt.step()
        if metrics:
            return {"loss": loss.item(), "hits": logits.argmax(1).eq(batch["plant"]).sum().item()}

task = Task(net)
reports = [task.training_step(batch) for _ in range(10)]
print(reports[0], reports[-1])
# %% proof
reports[0] == reports[-1]
