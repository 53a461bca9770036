"""A neural signed-distance field collapses to zero everywhere although it has an eikonal term."""
# expect: missing-create-graph

# %% setup
sdf = nn.Sequential(nn.Linear(3, 16), nn.Softplus(beta=5), nn.Linear(16, 1))
surface = F.normalize(torch.randn(40, 3), dim=1)

def spatial_gradient(f, points, training=False):
    points.requires_grad_(True)
    d = f(points)
    return torch.autograd.grad(d, points, torch.ones_like(d), create_graph=training)[0]  # <- cause
# %% check
opt = torch.optim.Adam(sdf.parameters(), lr=0.01)
for it in range(12):
    on_surface = sdf(surface).abs().mean()
    normals = spatial_gradient(sdf, torch.randn(40, 3))  # <- cause
    eikonal = (normals.norm(dim=1) - 1).square().mean()
    opt.zero_grad()
    (on_surface + 0.5 * eikonal).backward()
    opt.step()
print(on_surface.item(), eikonal.item())
# %% fixed check
opt = torch.optim.Adam(sdf.parameters(), lr=0.01)
for it in range(12):
    on_surface = sdf(surface).abs().mean()
    normals = spatial_gradient(sdf, torch.randn(40, 3), training=True)
    eikonal = (normals.norm(dim=1) - 1).square().mean()
    opt.zero_grad()
    (on_surface + 0.5 * eikonal).backward()
    opt.step()
print(on_surface.item(), eikonal.item())
# %% proof
eikonal.grad_fn is None
