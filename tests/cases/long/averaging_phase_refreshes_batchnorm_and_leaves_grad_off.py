"""A soil classifier starts weight averaging in epoch 80, and the first batch after that fails."""
# expect: grad-mode-off
# raises: does not require grad
# verdict: indexing

# %% setup
from torch.optim.swa_utils import AveragedModel

spectra = torch.randn(500, 8)
soil = (spectra @ torch.randn(8, 3) + 0.5 * torch.randn(500, 3)).argmax(1)
net = nn.Sequential(nn.Linear(8, 16, bias=False), nn.BatchNorm1d(16), nn.ReLU(), nn.Linear(16, 3))

def refresh_statistics(model):
    torch.set_grad_enabled(False)  # <- cause
    for chunk in spectra.split(100):
        model(chunk)
# %% fixed setup
from torch.optim.swa_utils import AveragedModel

spectra = torch.randn(500, 8)
soil = (spectra @ torch.randn(8, 3) + 0.5 * torch.randn(500, 3)).argmax(1)
net = nn.Sequential(nn.Linear(8, 16, bias=False), nn.BatchNorm1d(16), nn.ReLU(), nn.Linear(16, 3))

def refresh_statistics(model):
    with torch.no_grad():
        for chunk in spectra.split(100):
            model(chunk)
# %% check
opt = torch.optim.SGD(net.parameters(), lr=0.05, momentum=0.9)
schedule = torch.optim.lr_scheduler.CosineAnnealingLR(opt, 110, eta_min=0.01)
average = AveragedModel(net)
for epoch in range(110):
    for rows in torch.randperm(500).split(32):
        loss = F.cross_entropy(net(spectra[rows]), soil[rows])
        opt.zero_grad()
        loss.backward()
        opt.step()
    schedule.step()
    if epoch % 20 == 0:
        with torch.no_grad():
            print(epoch, (net(spectra).argmax(1) == soil).float().mean().item())
    if epoch >= 80:
        average.update_parameters(net)
        refresh_statistics(average)
