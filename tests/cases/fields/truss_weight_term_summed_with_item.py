"""A truss should trade stiffness against weight, but its bars only ever get thicker."""
# expect: graph-detached

# %% setup
length, force = torch.rand(7) + 1, torch.randn(7)
log_area = torch.zeros(7, requires_grad=True)

def compliance(area):
    return (force ** 2 * length / area).sum()

def weight(area):
    return sum(a.item() * l for a, l in zip(area, length))  # <- cause
# %% fixed setup
length, force = torch.rand(7) + 1, torch.randn(7)
log_area = torch.zeros(7, requires_grad=True)

def compliance(area):
    return (force ** 2 * length / area).sum()

def weight(area):
    return sum(a * l for a, l in zip(area, length))
# %% check
opt = torch.optim.Adam([log_area], lr=0.05)
for it in range(12):
    opt.zero_grad()
    area = log_area.exp()
    (compliance(area) + 2 * weight(area)).backward()
    opt.step()
# %% proof
bool((log_area > 0).all())
