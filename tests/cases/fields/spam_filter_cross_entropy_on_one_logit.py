"""A spam filter with one output has a loss of exactly zero from the first epoch and an accuracy of a coin toss."""
# expect: zero-gradient

# %% setup
counts = torch.rand(40, 10)
spam = (counts[:, :1] > 0.5).float()
model = nn.Sequential(nn.Linear(10, 8), nn.ReLU(), nn.Linear(8, 1))
loss_fn = nn.CrossEntropyLoss()  # <- cause
# %% fixed setup
counts = torch.rand(40, 10)
spam = (counts[:, :1] > 0.5).float()
model = nn.Sequential(nn.Linear(10, 8), nn.ReLU(), nn.Linear(8, 1))
loss_fn = nn.BCEWithLogitsLoss()
# %% check
optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
for epoch in range(10):
    y_pred = model(counts)
    loss = loss_fn(y_pred, spam)  # <- cause
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    print(loss.item(), ((y_pred > 0).float() == spam).float().mean().item())
# %% proof
not model[2].weight.grad.any()
