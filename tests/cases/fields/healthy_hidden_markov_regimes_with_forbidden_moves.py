"""Forbidden regime changes have a log-probability of minus infinity, and the gradients are still finite."""
# expect: none

# %% setup
allowed = torch.tensor([[1, 1, 0], [1, 1, 1], [0, 1, 1]], dtype=torch.bool)
moves, centres = nn.Parameter(torch.zeros(3, 3)), nn.Parameter(torch.tensor([-1.0, 0.1, 1.0]))
nino_index = torch.sin(torch.arange(24) / 3) + 0.2 * torch.randn(24)
# %% check
opt = torch.optim.Adam([moves, centres], lr=0.05)
for it in range(8):
    log_a = moves.masked_fill(~allowed, float("-inf")).log_softmax(1)
    alpha = torch.zeros(3)
    for value in nino_index:
        alpha = torch.logsumexp(alpha[:, None] + log_a, 0) - 2 * (value - centres) ** 2
    opt.zero_grad()
    (-alpha.logsumexp(0)).backward()
    opt.step()
print(log_a.exp().detach())
