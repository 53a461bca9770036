"""I print R squared while training."""
# expect: needs-detach
# raises: Can't call numpy()

# %% setup
import numpy as np
def r2_score(truth, guess):
    return 1 - np.sum((truth - guess) ** 2) / np.sum((truth - truth.mean()) ** 2)
X = torch.randn(70, 3)
y = X.sum(1, keepdim=True)
model = nn.Linear(3, 1)
opt = torch.optim.SGD(model.parameters(), lr=0.1)
# %% check
for epoch in range(1, 21):
    y_pred = model(X)
    loss = F.mse_loss(y_pred, y)
    opt.zero_grad()
    loss.backward()
    opt.step()
    if epoch % 5 == 0:
        print(r2_score(y.numpy(), y_pred.cpu().numpy()))  # <- cause
# %% fixed check
for epoch in range(1, 21):
    y_pred = model(X)
    loss = F.mse_loss(y_pred, y)
    opt.zero_grad()
    loss.backward()
    opt.step()
    if epoch % 5 == 0:
        print(r2_score(y.numpy(), y_pred.detach().cpu().numpy()))
