"""A GARCH variance is carried through time and copied into a preallocated series, starting afresh at each fit step."""
# expect: none

# %% setup
returns = torch.randn(40) * torch.linspace(0.6, 1.5, 40)
raw = nn.Parameter(torch.tensor([-2.0, -1.5, 1.0]))

def variances():
    omega, alpha, beta = raw[0].exp(), 0.3 * raw[1].sigmoid(), 0.9 * raw[2].sigmoid()
    series, h = torch.empty(40), returns.var()
    for t in range(40):
        series[t] = h
        h = omega + alpha * returns[t] ** 2 + beta * h
    return series
# %% check
opt = torch.optim.Adam([raw], lr=0.05)
best = (float("inf"), None)
for it in range(8):
    h = variances()
    nll = (h.log() + returns ** 2 / h).mean()
    if nll < best[0]:
        best = (nll.item(), raw.detach().clone())
    opt.zero_grad()
    nll.backward()
    opt.step()
print(best)
