"""Classifier guidance is added to a working diffusion sampler; the guidance gradient fails although the input is flagged."""
# expect: grad-mode-off
# raises: does not require grad

# %% setup
denoiser = nn.Sequential(nn.Linear(3, 12), nn.SiLU(), nn.Linear(12, 2))
classifier = nn.Sequential(nn.Linear(2, 8), nn.SiLU(), nn.Linear(8, 3))

def guidance(x, label):
    x = x.detach().requires_grad_(True)
    log_p = classifier(x).log_softmax(1)[:, label].sum()
    return torch.autograd.grad(log_p, x)[0]

@torch.no_grad()  # <- cause
def sample(n, label, steps=6):  # <- cause
    x = torch.randn(n, 2)
    for t in torch.linspace(1, 0.1, steps):
        eps = denoiser(torch.cat([x, t.expand(n, 1)], 1))
        x = x - 0.1 * (eps - 2.0 * t * guidance(x, label))
    return x
# %% fixed setup
denoiser = nn.Sequential(nn.Linear(3, 12), nn.SiLU(), nn.Linear(12, 2))
classifier = nn.Sequential(nn.Linear(2, 8), nn.SiLU(), nn.Linear(8, 3))

@torch.enable_grad()
def guidance(x, label):
    x = x.detach().requires_grad_(True)
    log_p = classifier(x).log_softmax(1)[:, label].sum()
    return torch.autograd.grad(log_p, x)[0]

@torch.no_grad()
def sample(n, label, steps=6):
    x = torch.randn(n, 2)
    for t in torch.linspace(1, 0.1, steps):
        eps = denoiser(torch.cat([x, t.expand(n, 1)], 1))
        x = x - 0.1 * (eps - 2.0 * t * guidance(x, label))
    return x
# %% check
points = sample(10, label=2)
print(points.mean(0))
