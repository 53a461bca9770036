"""All three calls are there, yet accuracy stays at chance."""
# expect: step-order

# %% setup
X = torch.randn(90, 4)
y = X[:, :3].argmax(1)
iris = nn.Sequential(nn.Linear(4, 10), nn.ReLU(), nn.Linear(10, 3))
def fit(model, epochs):
    optimizer = torch.optim.Adam(model.parameters(), lr=0.03)
    history = []
    for epoch in range(epochs):
        loss = F.cross_entropy(model(X), y)
        loss.backward()
        optimizer.zero_grad()  # <- cause
        optimizer.step()
        history.append(loss.item())
    return history
# %% check
history = fit(iris, 30)
# %% fixed setup
X = torch.randn(90, 4)
y = X[:, :3].argmax(1)
iris = nn.Sequential(nn.Linear(4, 10), nn.ReLU(), nn.Linear(10, 3))
def fit(model, epochs):
    optimizer = torch.optim.Adam(model.parameters(), lr=0.03)
    history = []
    for epoch in range(epochs):
        loss = F.cross_entropy(model(X), y)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        history.append(loss.item())
    return history
# %% proof
history[-1] > 0.9 * history[0]
