"""A cubic is fitted to heat capacities against temperature in hundreds of kelvin; the error gains digits with every step."""
# expect: exploding-gradient | unscaled-input

# %% setup
def design(t):
    powers = torch.stack([t, t ** 2, t ** 3], 1)
    return powers

t = torch.linspace(2.5, 6, 30)
cp = 2.9 + 0.1 * t + 0.02 * t ** 2
shomate = nn.Linear(3, 1)
# %% fixed setup
def design(t):
    powers = torch.stack([t, t ** 2, t ** 3], 1)
    return (powers - powers.mean(0)) / powers.std(0)

t = torch.linspace(2.5, 6, 30)
cp = 2.9 + 0.1 * t + 0.02 * t ** 2
shomate = nn.Linear(3, 1)
# %% check
opt = torch.optim.SGD(shomate.parameters(), lr=2e-4, momentum=0.5)
errors = []
for it in range(16):
    loss = F.mse_loss(shomate(design(t)).flatten(), cp)
    opt.zero_grad()
    loss.backward()
    opt.step()
    errors.append(loss.item())
print(errors[::3])
# %% proof
errors[-1] > 1e6 * errors[0]
