"""Early stopping keeps a deep copy of the best graph attention model; the copy fails."""
# expect: needs-detach
# raises: support the deepcopy protocol

# %% setup
import copy

class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.key, self.value = nn.Linear(5, 4), nn.Linear(5, 3)

    def forward(self, x, linked):
        k = self.key(x)
        alpha = (k @ k.T).masked_fill(~linked, -1e9).softmax(1)
        self.alpha = alpha  # <- cause
        return alpha @ self.value(x)

class EarlyStopping:
    best, model = float("inf"), None

    def update(self, score, model):
        if score < self.best:
            self.best, self.model = score, copy.deepcopy(model)  # <- cause

x, y = torch.randn(20, 5), torch.randint(3, (20,))
linked = (torch.rand(20, 20) < 0.2) | torch.eye(20, dtype=torch.bool)
gat, stopper = Attention(), EarlyStopping()
# %% fixed setup
import copy

class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.key, self.value = nn.Linear(5, 4), nn.Linear(5, 3)

    def forward(self, x, linked):
        k = self.key(x)
        alpha = (k @ k.T).masked_fill(~linked, -1e9).softmax(1)
        self.alpha = alpha.detach()
        return alpha @ self.value(x)

class EarlyStopping:
    best, model = float("inf"), None

    def update(self, score, model):
        if score < self.best:
            self.best, self.model = score, copy.deepcopy(model)

x, y = torch.randn(20, 5), torch.randint(3, (20,))
linked = (torch.rand(20, 20) < 0.2) | torch.eye(20, dtype=torch.bool)
gat, stopper = Attention(), EarlyStopping()
# %% check
opt = torch.optim.Adam(gat.parameters(), lr=0.02)
for epoch in range(6):
    opt.zero_grad()
    logits = gat(x, linked)
    F.cross_entropy(logits[:12], y[:12]).backward()
    opt.step()
    stopper.update(F.cross_entropy(logits[12:], y[12:]).item(), gat)
