"""A furnace regression diverges after the loss was changed to a sum."""
# expect: exploding-gradient | learning-rate-too-high

# %% setup
sensors = torch.randn(400, 5)
heat, net = sensors.sum(1, keepdim=True), nn.Linear(5, 1)
criterion = nn.MSELoss(reduction="sum")
# %% fixed setup
sensors = torch.randn(400, 5)
heat, net = sensors.sum(1, keepdim=True), nn.Linear(5, 1)
criterion = nn.MSELoss()
# %% check
opt = torch.optim.SGD(net.parameters(), lr=0.005)
for epoch in range(16):
    opt.zero_grad()
    loss = criterion(net(sensors), heat)
    loss.backward()
    opt.step()
    print(f"{loss.item():.3g}")
# %% proof
loss.item() > 1e10
