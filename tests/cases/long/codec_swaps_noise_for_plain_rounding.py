"""A codec trains with noise, then with real rounding; the encoder should go on learning but its gradient is zero."""
# expect: non-differentiable-op | zero-gradient

# %% setup
frames = torch.randn(200, 3) @ torch.randn(3, 10)
encoder, decoder = nn.Linear(10, 3), nn.Sequential(nn.Linear(3, 12), nn.Tanh(), nn.Linear(12, 10))

def quantise(code, hard):
    if hard:
        return torch.round(code)  # <- cause
    return code + torch.rand_like(code) - 0.5
# %% fixed setup
frames = torch.randn(200, 3) @ torch.randn(3, 10)
encoder, decoder = nn.Linear(10, 3), nn.Sequential(nn.Linear(3, 12), nn.Tanh(), nn.Linear(12, 10))

def quantise(code, hard):
    if hard:
        return code + (torch.round(code) - code).detach()
    return code + torch.rand_like(code) - 0.5
# %% check
opt = torch.optim.Adam([*encoder.parameters(), *decoder.parameters()], lr=3e-3)
step = 0
while step < 1900:
    for rows in torch.randperm(200).split(24):
        loss = F.mse_loss(decoder(quantise(encoder(frames[rows]), hard=step >= 1450)), frames[rows])
        opt.zero_grad()
        loss.backward()
        opt.step()
        step += 1
print(f"distortion {loss.item():.3f}")
# %% proof
encoder.weight.grad.abs().sum() == 0
