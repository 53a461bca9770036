"""A sweep trains three sparse autoencoders and copies the winner for more training; the copy raises."""
# expect: needs-detach
# raises: Only Tensors created explicitly by the user

# %% setup
import copy

patches = torch.randn(300, 4) @ torch.randn(4, 10) / 2

class Sparse(nn.Module):
    def __init__(self):
        super().__init__()
        self.encode, self.decode = nn.Linear(10, 12), nn.Linear(12, 10)

    def forward(self, x):
        self.code = F.softplus(self.encode(x))  # <- cause
        return self.decode(self.code)

def fit(model, lr, epochs):
    opt = torch.optim.RMSprop(model.parameters(), lr=lr)
    for epoch in range(epochs):
        for rows in torch.randperm(300).split(32):
            loss = F.mse_loss(model(patches[rows]), patches[rows]) + 0.01 * model.code.mean()
            opt.zero_grad()
            loss.backward()
            opt.step()
    return loss.item()
# %% fixed setup
import copy

patches = torch.randn(300, 4) @ torch.randn(4, 10) / 2

class Sparse(nn.Module):
    def __init__(self):
        super().__init__()
        self.encode, self.decode = nn.Linear(10, 12), nn.Linear(12, 10)

    def forward(self, x):
        self.code = F.softplus(self.encode(x))
        return self.decode(self.code)

def fit(model, lr, epochs):
    opt = torch.optim.RMSprop(model.parameters(), lr=lr)
    for epoch in range(epochs):
        for rows in torch.randperm(300).split(32):
            loss = F.mse_loss(model(patches[rows]), patches[rows]) + 0.01 * model.code.mean()
            opt.zero_grad()
            loss.backward()
            opt.step()
    model.code = None
    return loss.item()
# %% check
models = {lr: Sparse() for lr in (3e-4, 1e-3, 3e-3)}
scores = {lr: fit(model, lr, 52) for lr, model in models.items()}
best = min(scores, key=scores.get)
print(scores)
winner = copy.deepcopy(models[best])  # <- cause
print(fit(winner, best / 3, 40))
