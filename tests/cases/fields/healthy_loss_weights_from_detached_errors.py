"""Robust regression by reweighting: the weights and the noise scale come from detached residuals."""
# expect: none

# %% setup
x = torch.randn(50, 2)
y = x @ torch.tensor([2.0, -1]) + 0.1 * torch.randn(50)
y[:4] += 15
beta = torch.zeros(2, requires_grad=True)

def tukey(r):
    u = r.detach().numpy() / (6 * r.abs().median().item())
    return torch.from_numpy((1 - u ** 2) ** 2 * (abs(u) < 1))
# %% check
opt = torch.optim.SGD([beta], lr=0.15)
for it in range(20):
    r = y - x @ beta
    opt.zero_grad()
    (tukey(r) * r ** 2).mean().backward()
    opt.step()
