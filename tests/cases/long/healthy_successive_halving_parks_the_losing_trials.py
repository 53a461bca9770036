"""Eight trials train in turns; the worse half is parked at each rung, with its last gradients still attached."""
# expect: none

# %% setup
batteries = torch.randn(320, 5)
life = torch.sin(batteries[:, :1]) + 0.5 * batteries[:, 1:2] + 0.1 * torch.randn(320, 1)

class Trial:
    def __init__(self, lr):
        self.lr, self.net = lr, nn.Sequential(nn.Linear(5, 10), nn.Tanh(), nn.Linear(10, 1))
        self.opt = torch.optim.SGD(self.net.parameters(), lr=lr, momentum=0.8)

    def advance(self, epochs):
        for epoch in range(epochs):
            for rows in torch.randperm(250).split(32):
                self.opt.zero_grad()
                F.mse_loss(self.net(batteries[rows]), life[rows]).backward()
                self.opt.step()
        self.score = F.mse_loss(self.net(batteries[250:]), life[250:]).item()
# %% check
trials = [Trial(0.05 / 2 ** k) for k in range(8)]
alive = list(trials)
for epochs in (12, 24, 48, 96):
    for trial in alive:
        trial.advance(epochs)
    alive = sorted(alive, key=lambda trial: trial.score)[:max(1, len(alive) // 2)]
    print(f"best rate {alive[0].lr:.4f}: {alive[0].score:.4f}")
