"""A batch object standardises its features on arrival; asking for the sensitivity to them fails."""
# expect: input-not-in-graph
# raises: not have been used in the graph

# %% setup
class Batch:
    def __init__(self, features):
        self.features = features
        self.scaled = (features - 5.0) / 2.0  # <- cause

def sensitivity(model, batch):
    batch.features.requires_grad_()  # <- cause
    risk = model(batch.scaled).sigmoid().sum()
    return torch.autograd.grad(risk, batch.features)[0]  # <- cause

model = nn.Sequential(nn.Linear(4, 6), nn.Tanh(), nn.Linear(6, 1))
batch = Batch(5 + 2 * torch.randn(12, 4))
# %% fixed setup
class Batch:
    def __init__(self, features):
        self.features = features
        self.features.requires_grad_()
        self.scaled = (self.features - 5.0) / 2.0

def sensitivity(model, batch):
    batch.features.requires_grad_()
    risk = model(batch.scaled).sigmoid().sum()
    return torch.autograd.grad(risk, batch.features)[0]

model = nn.Sequential(nn.Linear(4, 6), nn.Tanh(), nn.Linear(6, 1))
batch = Batch(5 + 2 * torch.randn(12, 4))
# %% check
print(sensitivity(model, batch).abs().mean(0))
