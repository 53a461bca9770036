"""The DCGAN tutorial's label line fails on a newer PyTorch."""
# expect: dtype-mismatch
# raises: Long

# %% setup
netD = nn.Sequential(nn.Linear(6, 12), nn.LeakyReLU(0.2), nn.Linear(12, 1), nn.Sigmoid())
criterion = nn.BCELoss()
optimizerD = torch.optim.Adam(netD.parameters(), lr=0.01)
# %% check
for i in range(20):
    netD.zero_grad()
    for batch, value in ((torch.randn(16, 6) + 1, 1), (torch.randn(16, 6) - 1, 0)):
        label = torch.full((16,), value)  # <- cause
        criterion(netD(batch).view(-1), label).backward()
    optimizerD.step()
# %% fixed check
for i in range(20):
    netD.zero_grad()
    for batch, value in ((torch.randn(16, 6) + 1, 1), (torch.randn(16, 6) - 1, 0)):
        label = torch.full((16,), value, dtype=torch.float)
        criterion(netD(batch).view(-1), label).backward()
    optimizerD.step()
