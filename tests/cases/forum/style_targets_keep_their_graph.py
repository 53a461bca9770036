"""Neural style transfer crashes in its second iteration."""
# expect: graph-reused
# raises: second time

# %% setup
vgg = nn.Sequential(nn.Conv2d(3, 6, 3), nn.ReLU(), nn.Conv2d(6, 6, 3), nn.ReLU())
style, content = torch.rand(1, 3, 12, 12) * 2, torch.rand(1, 3, 12, 12)
def gram(f):
    f = f.flatten(2)[0]
    return f @ f.t() / f.shape[1]
# %% setup
style_gram = gram(vgg(style))  # <- cause
# %% check
target = content.clone().requires_grad_(True)
optimizer = torch.optim.Adam([target], lr=0.02)
for step in range(25):
    loss = 1e4 * F.mse_loss(gram(vgg(target)), style_gram)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
# %% fixed setup
vgg = nn.Sequential(nn.Conv2d(3, 6, 3), nn.ReLU(), nn.Conv2d(6, 6, 3), nn.ReLU())
style, content = torch.rand(1, 3, 12, 12) * 2, torch.rand(1, 3, 12, 12)
def gram(f):
    f = f.flatten(2)[0]
    return f @ f.t() / f.shape[1]
vgg.requires_grad_(False);
# %% fixed setup
style_gram = gram(vgg(style))
