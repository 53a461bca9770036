"""A launch angle is tuned by hand-written updates, with the path kept as numbers."""
# expect: none

# %% setup
angle, path = torch.tensor(0.3, requires_grad=True), []
# %% check
for it in range(20):
    miss = (20 ** 2 * torch.sin(2 * angle) / 9.81 - 35) ** 2
    miss.backward()
    with torch.no_grad():
        angle -= 1e-4 * angle.grad
    angle.grad.zero_()
    path.append(angle.item())
