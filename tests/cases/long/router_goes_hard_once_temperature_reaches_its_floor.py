"""A tariff model anneals its router towards hard choices; once it gets there, the router stops learning altogether."""
# expect: non-differentiable-op

# %% setup
usage = torch.randn(500, 5)
bill = torch.where(usage[:, 0] > 0, 2 * usage[:, 1], usage[:, 2] - 1) + 0.1 * torch.randn(500)

class Tariffs(nn.Module):
    def __init__(self):
        super().__init__()
        self.router, self.plans = nn.Linear(5, 3), nn.Linear(5, 3)

    def forward(self, x, temperature):
        scores = self.router(x)
        if temperature > 0.3:
            choice = F.gumbel_softmax(scores, tau=temperature)
        else:
            choice = F.one_hot(scores.argmax(1), 3).float()  # <- cause
        return (choice * self.plans(x)).sum(1)

model = Tariffs()
# %% fixed setup
usage = torch.randn(500, 5)
bill = torch.where(usage[:, 0] > 0, 2 * usage[:, 1], usage[:, 2] - 1) + 0.1 * torch.randn(500)

class Tariffs(nn.Module):
    def __init__(self):
        super().__init__()
        self.router, self.plans = nn.Linear(5, 3), nn.Linear(5, 3)

    def forward(self, x, temperature):
        scores = self.router(x)
        if temperature > 0.3:
            choice = F.gumbel_softmax(scores, tau=temperature)
        else:
            choice = F.gumbel_softmax(scores, tau=temperature, hard=True)
        return (choice * self.plans(x)).sum(1)

model = Tariffs()
# %% check
opt = torch.optim.Adam(model.parameters(), lr=5e-3)
for epoch in range(140):
    temperature = max(0.3, 2.0 * 0.98 ** epoch)
    for rows in torch.randperm(500).split(32):
        loss = F.mse_loss(model(usage[rows], temperature), bill[rows])
        opt.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 5.0)
        opt.step()
    if epoch % 20 == 19:
        print(f"epoch {epoch}: temperature {temperature:.2f}, loss {loss.item():.3f}")
# %% proof
model.router.weight.grad is None
