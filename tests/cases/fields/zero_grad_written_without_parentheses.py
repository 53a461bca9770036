"""A first regression follows the five steps of the tutorial, but its loss goes down and up like a wave."""
# expect: missing-zero-grad

# %% setup
X = torch.linspace(0, 1, 30).unsqueeze(1)
y = 0.7 * X + 0.3
model_0, loss_fn = nn.Linear(1, 1), nn.MSELoss()
optimizer = torch.optim.SGD(model_0.parameters(), lr=0.05)
# %% check
loss_values = []
for epoch in range(25):
    model_0.train()
    loss = loss_fn(model_0(X), y)
    optimizer.zero_grad
    loss.backward()
    optimizer.step()
    loss_values.append(loss.item())
print([round(v, 3) for v in loss_values[::2]])
# %% fixed check
loss_values = []
for epoch in range(25):
    model_0.train()
    loss = loss_fn(model_0(X), y)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    loss_values.append(loss.item())
print([round(v, 3) for v in loss_values[::2]])
# %% proof
any(b > a for a, b in zip(loss_values, loss_values[1:]))
