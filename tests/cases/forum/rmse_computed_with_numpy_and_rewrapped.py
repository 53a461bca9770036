"""My own RMSE loss prints the same number every epoch."""
# expect: graph-detached

# %% setup
import numpy as np
X = torch.randn(100, 5)
y = X @ torch.randn(5, 1)

def rmse(pred, target):
    err = pred.detach().numpy() - target.numpy()  # <- cause
    return torch.tensor(np.sqrt(np.mean(err ** 2)), requires_grad=True)  # <- cause
# %% setup
model = nn.Linear(5, 1)
optimizer = torch.optim.SGD(model.parameters(), lr=0.05)
start = model.weight.detach().clone()
# %% check
for epoch in range(25):
    optimizer.zero_grad()
    loss = rmse(model(X), y)
    loss.backward()
    optimizer.step()
    print(epoch, loss.item())
# %% fixed setup
import numpy as np
X = torch.randn(100, 5)
y = X @ torch.randn(5, 1)

def rmse(pred, target):
    err = pred - target
    return torch.sqrt(torch.mean(err ** 2))
# %% fixed setup
model = nn.Linear(5, 1)
optimizer = torch.optim.SGD(model.parameters(), lr=0.05)
start = model.weight.detach().clone()
# %% proof
torch.equal(start, model.weight)
