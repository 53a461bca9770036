"""I turned my Dice metric into the loss of a segmentation net."""
# expect: non-differentiable-op
# raises: does not require grad

# %% setup
class DiceLoss(nn.Module):
    def forward(self, logits, mask):
        p = torch.sigmoid(logits)
        p = (p > 0.5).float()  # <- cause
        return 1 - (2 * (p * mask).sum() + 1) / (p.sum() + mask.sum() + 1)

imgs = torch.randn(6, 1, 10, 10)
masks = (imgs > 0.3).float()
unet = nn.Sequential(nn.Conv2d(1, 6, 3, padding=1), nn.ReLU(), nn.Conv2d(6, 1, 1))
# %% check
criterion, opt = DiceLoss(), torch.optim.Adam(unet.parameters(), lr=0.02)
for epoch in range(20):
    opt.zero_grad()
    loss = criterion(unet(imgs), masks)
    loss.backward()
    opt.step()
# %% fixed setup
class DiceLoss(nn.Module):
    def forward(self, logits, mask):
        p = torch.sigmoid(logits)
        return 1 - (2 * (p * mask).sum() + 1) / (p.sum() + mask.sum() + 1)

imgs = torch.randn(6, 1, 10, 10)
masks = (imgs > 0.3).float()
unet = nn.Sequential(nn.Conv2d(1, 6, 3, padding=1), nn.ReLU(), nn.Conv2d(6, 1, 1))
