"""A validation IoU function is reused as the training loss for skin lesions; backward fails."""
# expect: non-differentiable-op
# raises: does not require grad

# %% setup
def iou(logits, mask, threshold=0.5):
    pred = torch.sigmoid(logits)
    pred = torch.where(pred > threshold, 1.0, 0.0)  # <- cause
    both = (pred * mask).sum((1, 2, 3))
    return ((both + 1) / ((pred + mask).sum((1, 2, 3)) - both + 1)).mean()

photos = torch.rand(6, 3, 8, 8)
lesion = (photos[:, :1] > 0.6).float()
net = nn.Sequential(nn.Conv2d(3, 5, 3, padding=1), nn.ReLU(), nn.Conv2d(5, 1, 1))
# %% fixed setup
def iou(logits, mask, threshold=0.5):
    pred = torch.sigmoid(logits)
    both = (pred * mask).sum((1, 2, 3))
    return ((both + 1) / ((pred + mask).sum((1, 2, 3)) - both + 1)).mean()

photos = torch.rand(6, 3, 8, 8)
lesion = (photos[:, :1] > 0.6).float()
net = nn.Sequential(nn.Conv2d(3, 5, 3, padding=1), nn.ReLU(), nn.Conv2d(5, 1, 1))
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for epoch in range(6):
    logits = net(photos)
    print("pixel accuracy", ((logits > 0) == lesion.bool()).float().mean().item())
    loss = 1 - iou(logits, lesion)
    opt.zero_grad()
    loss.backward()
    opt.step()
