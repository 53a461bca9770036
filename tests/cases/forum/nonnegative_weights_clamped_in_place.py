"""I keep the mixing weights non-negative after each step."""
# expect: inplace-on-leaf
# raises: leaf Variable that requires grad

# %% setup
spectra = torch.randn(60, 5)
mixture = spectra @ torch.tensor([[0.5], [0.0], [1.0], [0.2], [0.3]])
unmix = nn.Linear(5, 1, bias=False)
opt = torch.optim.SGD(unmix.parameters(), lr=0.1)
# %% check
for _ in range(25):
    opt.zero_grad()
    F.mse_loss(unmix(spectra), mixture).backward()
    opt.step()
    unmix.weight.clamp_(min=0)  # <- cause
# %% fixed check
for _ in range(25):
    opt.zero_grad()
    F.mse_loss(unmix(spectra), mixture).backward()
    opt.step()
    with torch.no_grad():
        unmix.weight.clamp_(min=0)
