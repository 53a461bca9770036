"""Focal lengths and image centre sit in one tensor but need different learning rates; Adam refuses the groups."""
# expect: non-leaf-grad
# raises: can't optimize a non-leaf Tensor
# needs: indexing

# %% setup
rays = torch.randn(30, 2)
pixels = rays * torch.tensor([2.0, 2.2]) + torch.tensor([0.3, 0.1])
# %% check
intrinsics = torch.tensor([1.0, 1.0, 0.0, 0.0], requires_grad=True)
focal, centre = intrinsics[:2], intrinsics[2:]  # <- cause
opt = torch.optim.Adam([{"params": [focal], "lr": 0.1}, {"params": [centre], "lr": 0.01}])
for _ in range(10):
    opt.zero_grad()
    reprojection = (rays * focal + centre - pixels).square().mean()
    reprojection.backward()
    opt.step()
print(focal.detach(), centre.detach())
# %% fixed check
intrinsics = torch.tensor([1.0, 1.0, 0.0, 0.0], requires_grad=True)
focal, centre = (part.detach().clone().requires_grad_() for part in intrinsics.split(2))
opt = torch.optim.Adam([{"params": [focal], "lr": 0.1}, {"params": [centre], "lr": 0.01}])
for _ in range(10):
    opt.zero_grad()
    reprojection = (rays * focal + centre - pixels).square().mean()
    reprojection.backward()
    opt.step()
print(focal.detach(), centre.detach())
