"""A learned covariance, started at the identity, whitens EEG channels; the loss is finite, the first update NaN."""
# expect: nan-gradient

# %% setup
eeg = torch.randn(80, 4) @ torch.randn(4, 4) / 2
# %% check
def inverse_root(matrix):
    values, vectors = torch.linalg.eigh(matrix)  # <- cause
    return vectors @ torch.diag(values.clamp_min(1e-4).rsqrt()) @ vectors.T

factor = nn.Parameter(torch.eye(4))
opt = torch.optim.SGD([factor], lr=0.01)
white = eeg @ inverse_root(factor @ factor.T)
loss = (white.T.cov() - torch.eye(4)).square().sum()
opt.zero_grad()
loss.backward()
opt.step()
print(loss.item(), factor.detach())
# %% fixed check
def inverse_root(matrix):
    values, vectors = torch.linalg.eigh(matrix)
    return vectors @ torch.diag(values.clamp_min(1e-4).rsqrt()) @ vectors.T

factor = nn.Parameter(torch.diag(torch.tensor([0.7, 0.9, 1.1, 1.3])))
opt = torch.optim.SGD([factor], lr=0.01)
white = eeg @ inverse_root(factor @ factor.T)
loss = (white.T.cov() - torch.eye(4)).square().sum()
opt.zero_grad()
loss.backward()
opt.step()
print(loss.item(), factor.detach())
# %% proof
not factor.grad.isfinite().all()
