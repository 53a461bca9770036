"""The colour and light direction of a rendered sphere are recovered from a picture; the render stays black."""
# expect: zero-gradient

# %% setup
u, v = torch.meshgrid(torch.linspace(-0.6, 0.6, 10), torch.linspace(-0.6, 0.6, 10), indexing="ij")
normals = torch.stack([u, v, (1 - u ** 2 - v ** 2).sqrt()], -1)

def shade(albedo, light):
    facing = normals @ F.normalize(light, dim=0)
    lambert = facing.clamp_min(0)  # <- cause
    return lambert[..., None] * albedo.clamp(0, 1)

photo = shade(torch.tensor([0.8, 0.3, 0.2]), torch.tensor([0.4, 0.2, 1.0]))
# %% check
albedo = torch.full((3,), 0.5, requires_grad=True)
light = torch.tensor([0.0, 0.0, -1.0], requires_grad=True)
opt = torch.optim.Adam([albedo, light], lr=0.03)
for it in range(12):
    opt.zero_grad()
    loss = F.mse_loss(shade(albedo, light), photo)
    loss.backward()
    opt.step()
print(loss.item(), albedo.data, light.data)
# %% fixed check
albedo = torch.full((3,), 0.5, requires_grad=True)
light = torch.tensor([0.0, 0.0, 1.0], requires_grad=True)
opt = torch.optim.Adam([albedo, light], lr=0.03)
for it in range(12):
    opt.zero_grad()
    loss = F.mse_loss(shade(albedo, light), photo)
    loss.backward()
    opt.step()
print(loss.item(), albedo.data, light.data)
# %% proof
not light.grad.any()
