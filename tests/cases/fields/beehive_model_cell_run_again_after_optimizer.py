"""The model cell was edited and run again; now the hive-weight loss is the same in every epoch."""
# expect: not-in-optimizer

# %% setup
hives = torch.randn(30, 4)
model = nn.Linear(4, 1)
optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
# %% setup
model = nn.Sequential(nn.Linear(4, 10), nn.ReLU(), nn.Linear(10, 1))
# %% fixed setup
hives = torch.randn(30, 4)
model = nn.Linear(4, 1)
optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
# %% fixed setup
model = nn.Sequential(nn.Linear(4, 10), nn.ReLU(), nn.Linear(10, 1))
optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
# %% check
history = []
for epoch in range(8):
    optimizer.zero_grad()
    loss = F.mse_loss(model(hives), hives[:, :1].abs())
    loss.backward()
    optimizer.step()
    history.append(loss.item())
# %% proof
history[0] == history[-1]
