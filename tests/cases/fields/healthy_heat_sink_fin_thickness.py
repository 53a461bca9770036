"""A one-dimensional fin is designed with the temperatures written into a fresh buffer each time."""
# expect: none

# %% setup
thickness = torch.zeros(8, requires_grad=True)

def temperatures():
    out, now = torch.empty(8), 1.0
    for i, k in enumerate(thickness.sigmoid()):
        now = now * (0.6 + 0.35 * k)
        out[i] = now
    return out
# %% check
opt = torch.optim.Adam([thickness], lr=0.1)
for it in range(10):
    opt.zero_grad()
    (0.2 * thickness.sigmoid().sum() - temperatures().sum()).backward()
    opt.step()
