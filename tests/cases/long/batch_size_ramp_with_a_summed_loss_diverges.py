"""The batch size is raised in stages in place of decaying the learning rate; in the last stage the loss runs away."""
# expect: exploding-gradient | learning-rate-too-high

# %% setup
sensors = torch.randn(512, 4)
sensors = torch.linalg.qr(sensors - sensors.mean(0)).Q * 512 ** 0.5
strain = sensors @ torch.randn(4, 1) + 0.2 * torch.randn(512, 1)
model = nn.Linear(4, 1)
# %% check
opt = torch.optim.SGD(model.parameters(), lr=0.002)
criterion = nn.MSELoss(reduction="sum")
for batch_size, epochs in [(24, 40), (60, 40), (150, 50), (512, 450)]:
    for epoch in range(epochs):
        for rows in torch.randperm(512).split(batch_size):
            loss = criterion(model(sensors[rows]), strain[rows])
            opt.zero_grad()
            loss.backward()
            opt.step()
    with torch.no_grad():
        print(f"batch {batch_size}: {F.mse_loss(model(sensors), strain).item():.4g}")
# %% fixed check
opt = torch.optim.SGD(model.parameters(), lr=0.02)
criterion = nn.MSELoss()
for batch_size, epochs in [(24, 40), (60, 40), (150, 50), (512, 450)]:
    for epoch in range(epochs):
        for rows in torch.randperm(512).split(batch_size):
            loss = criterion(model(sensors[rows]), strain[rows])
            opt.zero_grad()
            loss.backward()
            opt.step()
    with torch.no_grad():
        print(f"batch {batch_size}: {F.mse_loss(model(sensors), strain).item():.4g}")
# %% proof
model.weight.grad.abs().max() > 1e6
