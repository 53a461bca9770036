"""The optimizer starts with a rate of zero and a wrapper sets the real one."""
# expect: none

# %% setup
class Noam:
    def __init__(self, optimizer, warmup):
        self.optimizer, self.warmup, self.n = optimizer, warmup, 0
    def step(self):
        self.n += 1
        for group in self.optimizer.param_groups:
            group["lr"] = 0.08 * min(self.n ** -0.5, self.n * self.warmup ** -1.5)
        self.optimizer.step()
model = nn.Sequential(nn.Linear(6, 20), nn.GELU(), nn.Linear(20, 3))
X = torch.randn(90, 6)
y = X[:, :3].argmax(1)
# %% check
noam = Noam(torch.optim.Adam(model.parameters(), lr=0), warmup=25)
for step in range(60):
    model.zero_grad()
    loss = F.cross_entropy(model(X), y, label_smoothing=0.1)
    loss.backward()
    noam.step()
print(loss.item())
