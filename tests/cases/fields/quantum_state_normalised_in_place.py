"""A variational ground state is normalised before its energy is taken."""
# expect: saved-tensor-modified
# raises: modified by an inplace operation

# %% setup
H = torch.randn(6, 6)
H = H + H.T
theta = torch.randn(6, requires_grad=True)

def wavefunction():
    psi = theta.tanh()
    psi /= psi.norm()  # <- cause
    return psi
# %% fixed setup
H = torch.randn(6, 6)
H = H + H.T
theta = torch.randn(6, requires_grad=True)

def wavefunction():
    psi = theta.tanh()
    psi = psi / psi.norm()
    return psi
# %% check
opt = torch.optim.Adam([theta], lr=0.05)
for it in range(8):
    psi = wavefunction()
    opt.zero_grad()
    (psi @ H @ psi).backward()
    opt.step()
