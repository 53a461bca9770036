# expect: wrong-train-mode
# %% setup
x = torch.randn(32, 4)
y = x.sum(1, keepdim=True)
plain = nn.Sequential(nn.Linear(4, 16), nn.ReLU(), nn.Linear(16, 1))
noisy = nn.Sequential(nn.Linear(4, 16), nn.Dropout(0.2), nn.ReLU(), nn.Linear(16, 1))
optimizers = [torch.optim.Adam(each.parameters(), lr=0.01) for each in (plain, noisy)]
# %% check
for step in range(12):
    plain_loss, noisy_loss = F.mse_loss(plain(x), y), F.mse_loss(noisy(x), y)
    for optimizer in optimizers:
        optimizer.zero_grad()
    plain_loss.backward()
    noisy_loss.backward()
    for optimizer in optimizers:
        optimizer.step()
    if step % 10 == 0:
        noisy.eval()  # <- cause
        score = F.mse_loss(noisy(x), y).item()
# %% fixed check
for step in range(12):
    plain_loss, noisy_loss = F.mse_loss(plain(x), y), F.mse_loss(noisy(x), y)
    for optimizer in optimizers:
        optimizer.zero_grad()
    plain_loss.backward()
    noisy_loss.backward()
    for optimizer in optimizers:
        optimizer.step()
    if step % 10 == 0:
        noisy.eval()
        score = F.mse_loss(noisy(x), y).item()
        noisy.train()
