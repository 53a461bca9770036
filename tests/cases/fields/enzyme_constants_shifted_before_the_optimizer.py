"""Michaelis-Menten constants start from a random guess above one."""
# expect: non-leaf-grad
# raises: can't optimize a non-leaf

# %% setup
substrate = torch.linspace(0.1, 5, 20)
speed = 2 * substrate / (0.7 + substrate)
# %% check
guess = torch.rand(2, requires_grad=True) + 1  # <- cause
opt = torch.optim.Adam([guess], lr=0.05)
for it in range(10):
    opt.zero_grad()
    F.mse_loss(guess[0] * substrate / (guess[1] + substrate), speed).backward()
    opt.step()
# %% fixed check
guess = (torch.rand(2) + 1).requires_grad_()
opt = torch.optim.Adam([guess], lr=0.05)
for it in range(10):
    opt.zero_grad()
    F.mse_loss(guess[0] * substrate / (guess[1] + substrate), speed).backward()
    opt.step()
