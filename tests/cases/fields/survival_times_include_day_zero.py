"""A Weibull fit to pump lifetimes gives NaN; one pump failed on the day it was installed."""
# expect: nan-gradient

# %% setup
days = torch.cat([torch.rand(29) * 3 + 0.1, torch.zeros(1)])
log_shape, log_scale = torch.tensor(0.2, requires_grad=True), torch.zeros((), requires_grad=True)

def nll(t):
    z = log_shape.exp() * (t.log() - log_scale)  # <- cause
    return (z.exp() - z - log_shape).mean()
# %% fixed setup
days = torch.cat([torch.rand(29) * 3 + 0.1, torch.zeros(1)])
log_shape, log_scale = torch.tensor(0.2, requires_grad=True), torch.zeros((), requires_grad=True)

def nll(t):
    t = t.clamp(min=0.01)
    z = log_shape.exp() * (t.log() - log_scale)
    return (z.exp() - z - log_shape).mean()
# %% check
opt = torch.optim.Adam([log_shape, log_scale], lr=0.05)
for it in range(8):
    opt.zero_grad()
    nll(days).backward()
    opt.step()
# %% proof
log_shape.isnan()
