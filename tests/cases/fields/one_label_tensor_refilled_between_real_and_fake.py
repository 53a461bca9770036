"""The tutorial's two discriminator backward calls were merged into one; now an in-place error appears."""
# expect: saved-tensor-modified
# raises: modified by an inplace operation

# %% setup
netG = nn.Sequential(nn.Linear(3, 12), nn.ReLU(True), nn.Linear(12, 6))
netD = nn.Sequential(nn.Linear(6, 12), nn.LeakyReLU(0.2, inplace=True), nn.Linear(12, 1), nn.Sigmoid())
optD, criterion = torch.optim.Adam(netD.parameters(), lr=2e-3), nn.BCELoss()
loader = torch.randn(5, 16, 6) + 1
# %% check
for real in loader:
    netD.zero_grad()
    label = torch.empty(len(real))
    label.fill_(1.0)
    errD_real = criterion(netD(real).view(-1), label)
    fake = netG(torch.randn(len(real), 3))
    label.fill_(0.0)  # <- cause
    errD_fake = criterion(netD(fake.detach()).view(-1), label)
    errD = errD_real + errD_fake
    errD.backward()
    optD.step()
# %% fixed check
for real in loader:
    netD.zero_grad()
    label = torch.empty(len(real))
    label.fill_(1.0)
    errD_real = criterion(netD(real).view(-1), label)
    fake = netG(torch.randn(len(real), 3))
    label = torch.zeros_like(label)
    errD_fake = criterion(netD(fake.detach()).view(-1), label)
    errD = errD_real + errD_fake
    errD.backward()
    optD.step()
