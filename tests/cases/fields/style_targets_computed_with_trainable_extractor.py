"""Neural style transfer from a tutorial runs one iteration and stops in the second."""
# expect: graph-reused
# raises: second time

# %% setup
extractor = nn.Sequential(nn.Conv2d(3, 6, 3), nn.ReLU(), nn.Conv2d(6, 6, 3)).eval()

def gram(image):
    maps = extractor(image).flatten(2)[0]  # <- cause
    return maps @ maps.T / maps.shape[1]  # <- cause

photo, painting = torch.rand(2, 1, 3, 12, 12)
# %% setup
content_target = extractor(photo).detach()
style_target = gram(painting)  # <- cause
# %% fixed setup
extractor = nn.Sequential(nn.Conv2d(3, 6, 3), nn.ReLU(), nn.Conv2d(6, 6, 3)).eval()

def gram(image):
    maps = extractor(image).flatten(2)[0]
    return maps @ maps.T / maps.shape[1]

photo, painting = torch.rand(2, 1, 3, 12, 12)
# %% fixed setup
content_target = extractor(photo).detach()
style_target = gram(painting).detach()
# %% check
canvas = photo.clone().requires_grad_(True)
opt = torch.optim.Adam([canvas], lr=0.02)
for it in range(8):
    loss = F.mse_loss(extractor(canvas), content_target) + 100 * F.mse_loss(gram(canvas), style_target)
    opt.zero_grad()
    extractor.zero_grad()
    loss.backward()
    opt.step()
print(loss.item())
