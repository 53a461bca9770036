"""A chain molecule is relaxed with a spring force field; the energy function raises before any step is made."""
# expect: inplace-on-leaf
# raises: leaf Variable that requires grad

# %% setup
def centre(coords):
    coords -= coords.mean(0)  # <- cause
    return coords

def strain(coords):
    coords = centre(coords)
    bonds = (coords[1:] - coords[:-1]).norm(dim=1)
    energy = 5 * (bonds - 1.54).square().sum()
    energy += 0.01 * coords.square().sum()
    return energy

guess = torch.randn(6, 3).cumsum(0)
guess -= guess[0].clone()
# %% fixed setup
def centre(coords):
    return coords - coords.mean(0)

def strain(coords):
    coords = centre(coords)
    bonds = (coords[1:] - coords[:-1]).norm(dim=1)
    energy = 5 * (bonds - 1.54).square().sum()
    energy += 0.01 * coords.square().sum()
    return energy

guess = torch.randn(6, 3).cumsum(0)
guess -= guess[0].clone()
# %% check
xyz = guess.clone().requires_grad_()
opt = torch.optim.LBFGS([xyz], lr=0.5, max_iter=6)

def closure():
    opt.zero_grad()
    energy = strain(xyz)
    energy.backward()
    return energy

for _ in range(2):
    print(opt.step(closure).item())
