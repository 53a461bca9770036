"""A segmentation net's loss creeps, and its masks stay empty."""
# expect: learning-rate-too-low

# %% setup
scan = torch.randn(64, 1, 8, 8)
lesion = (F.avg_pool2d(scan, 3, 1, 1) > 0.1).float()
def make_optimizer(model, lr=5e-5):  # <- cause
    return torch.optim.SGD(model.parameters(), lr=lr, momentum=0.9, weight_decay=5e-5)  # <- cause
# %% check
unet = nn.Sequential(nn.Conv2d(1, 6, 3, padding=1), nn.BatchNorm2d(6), nn.ReLU(), nn.Conv2d(6, 1, 1))
opt = make_optimizer(unet)
for epoch in range(8):
    for a, b in zip(scan.split(8), lesion.split(8)):
        opt.zero_grad()
        F.binary_cross_entropy_with_logits(unet(a), b).backward()
        opt.step()
# %% fixed setup
scan = torch.randn(64, 1, 8, 8)
lesion = (F.avg_pool2d(scan, 3, 1, 1) > 0.1).float()
def make_optimizer(model, lr=0.2):
    return torch.optim.SGD(model.parameters(), lr=lr, momentum=0.9, weight_decay=5e-5)
# %% proof
not F.binary_cross_entropy_with_logits(unet(scan), lesion) < 0.4
