"""A position evaluator is trained with the same method that the search calls, and backward fails."""
# expect: grad-mode-off
# raises: does not require grad

# %% setup
class Engine(nn.Module):
    def __init__(self):
        super().__init__()
        self.value = nn.Sequential(nn.Linear(12, 16), nn.ReLU(), nn.Linear(16, 1), nn.Tanh())

    @torch.no_grad()  # <- cause
    def evaluate(self, pieces):
        return self.value(pieces.float() / 4).squeeze(1)

engine, positions = Engine(), torch.randint(0, 4, (40, 12))
result = (positions[:, :6].sum(1) - positions[:, 6:].sum(1)).sign().float()
# %% fixed setup
class Engine(nn.Module):
    def __init__(self):
        super().__init__()
        self.value = nn.Sequential(nn.Linear(12, 16), nn.ReLU(), nn.Linear(16, 1), nn.Tanh())

    def evaluate(self, pieces):
        return self.value(pieces.float() / 4).squeeze(1)

engine, positions = Engine(), torch.randint(0, 4, (40, 12))
result = (positions[:, :6].sum(1) - positions[:, 6:].sum(1)).sign().float()
# %% check
opt = torch.optim.Adam(engine.parameters(), lr=0.01)
for game in range(6):
    opt.zero_grad()
    F.mse_loss(engine.evaluate(positions), result).backward()
    opt.step()
