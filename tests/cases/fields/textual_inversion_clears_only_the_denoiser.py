"""One new concept vector is learned against a frozen denoiser; it keeps overshooting."""
# expect: missing-zero-grad
# verdict: not-learning

# %% setup
denoiser = nn.Sequential(nn.Linear(8, 16), nn.SiLU(), nn.Linear(16, 4)).requires_grad_(False)
concept = nn.Parameter(torch.zeros(4))
latents = 0.3 * torch.randn(16, 4)
norms = []

def training_step(opt):
    noise = torch.randn_like(latents)
    guess = denoiser(torch.cat([latents + noise, concept.expand(16, -1)], 1))
    loss = F.mse_loss(guess, noise)
    loss.backward()
    norms.append(concept.grad.norm().item())
    opt.step()
    denoiser.zero_grad()
    return loss.item()
# %% fixed setup
denoiser = nn.Sequential(nn.Linear(8, 16), nn.SiLU(), nn.Linear(16, 4)).requires_grad_(False)
concept = nn.Parameter(torch.zeros(4))
latents = 0.3 * torch.randn(16, 4)
norms = []

def training_step(opt):
    noise = torch.randn_like(latents)
    guess = denoiser(torch.cat([latents + noise, concept.expand(16, -1)], 1))
    loss = F.mse_loss(guess, noise)
    loss.backward()
    norms.append(concept.grad.norm().item())
    opt.step()
    opt.zero_grad()
    return loss.item()
# %% check
opt = torch.optim.Adam([concept], lr=0.05)
print([round(training_step(opt), 2) for _ in range(20)])
# %% proof
concept.grad is not None
