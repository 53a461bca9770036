"""The gradients are around 1e-24 because the mass is in kilograms; the rate is scaled to match and the fit converges."""
# expect: none

# %% setup
radius = torch.linspace(6.4e6, 8e6, 20, dtype=torch.double)
g_measured = 6.674e-11 * 5.97e24 / radius ** 2
# %% check
mass = torch.tensor(4e24, dtype=torch.double, requires_grad=True)
opt = torch.optim.SGD([mass], lr=5e46)
for it in range(15):
    opt.zero_grad()
    loss = F.mse_loss(6.674e-11 * mass / radius ** 2, g_measured)
    loss.backward()
    opt.step()
print(f"{mass.item():.3e} kg")
