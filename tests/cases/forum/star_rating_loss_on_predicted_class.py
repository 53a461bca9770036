"""I want wrong star ratings penalised by how far off they are."""
# expect: non-differentiable-op
# raises: does not require grad

# %% setup
reviews = torch.randn(80, 10)
stars = (reviews[:, 0] + 2).round().clamp(0, 4)
model = nn.Sequential(nn.Linear(10, 20), nn.ReLU(), nn.Linear(20, 5))
optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
# %% check
for epoch in range(30):
    outputs = model(reviews)
    _, predicted = torch.max(outputs, 1)  # <- cause
    loss = F.mse_loss(predicted.float(), stars)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
# %% fixed check
for epoch in range(30):
    outputs = model(reviews)
    predicted = outputs.softmax(1) @ torch.arange(5.0)
    loss = F.mse_loss(predicted.float(), stars)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
