"""Gaussian splats with large position gradients are cloned midway, and the optimizer is rebuilt for the new tensors."""
# expect: none

# %% setup
grid = torch.cartesian_prod(torch.linspace(0, 1, 8), torch.linspace(0, 1, 8))
picture = (grid[:, 0] > grid[:, 1]).float()
splats = {"centre": nn.Parameter(torch.rand(4, 2)), "colour": nn.Parameter(torch.rand(4))}
# %% check
opt = torch.optim.Adam(splats.values(), lr=0.02)
for it in range(16):
    image = torch.exp(-15 * (grid[:, None] - splats["centre"]).square().sum(2)) @ splats["colour"]
    opt.zero_grad()
    F.l1_loss(image, picture).backward()
    opt.step()
    if it == 7:
        busy = splats["centre"].grad.norm(dim=1).topk(2).indices
        splats = {name: nn.Parameter(torch.cat([p, 0.9 * p[busy]]).detach()) for name, p in splats.items()}
        opt = torch.optim.Adam(splats.values(), lr=0.02)
print(len(splats["colour"]))
