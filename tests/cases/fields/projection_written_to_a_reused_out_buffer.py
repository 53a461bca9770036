"""To save allocations a tomography projector writes into one buffer; it works on the phantom but not in the fit."""
# expect: needs-detach
# raises: functions with out=... arguments don't support automatic differentiation

# %% setup
system, phantom = torch.rand(14, 9), torch.rand(9)
scratch = torch.zeros(14)
# %% check
def project(image):
    return torch.mv(system, image, out=scratch)  # <- cause

sinogram = project(phantom).clone()
estimate = torch.full((9,), 0.5, requires_grad=True)
opt = torch.optim.Adam([estimate], lr=0.02)
for _ in range(8):
    opt.zero_grad()
    F.mse_loss(project(estimate), sinogram).backward()
    opt.step()
    with torch.no_grad():
        torch.clamp(estimate, min=0, out=estimate)
# %% fixed check
def project(image):
    return torch.mv(system, image)

sinogram = project(phantom).clone()
estimate = torch.full((9,), 0.5, requires_grad=True)
opt = torch.optim.Adam([estimate], lr=0.02)
for _ in range(8):
    opt.zero_grad()
    F.mse_loss(project(estimate), sinogram).backward()
    opt.step()
    with torch.no_grad():
        torch.clamp(estimate, min=0, out=estimate)
