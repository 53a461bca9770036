"""A gait template is averaged by soft DTW, whose table starts full of infinities and is filled in place."""
# expect: none

# %% setup
walks = [torch.sin(torch.linspace(0, 5, n)) + 0.05 * torch.randn(n) for n in (5, 6)]

def soft_dtw(a, b, gamma=0.5):
    cost = (a[:, None] - b) ** 2
    table = torch.full((len(a) + 1, len(b) + 1), float("inf"))
    table[0, 0] = 0
    for i in range(len(a)):
        for j in range(len(b)):
            options = torch.stack([table[i, j], table[i, j + 1], table[i + 1, j]])
            table[i + 1, j + 1] = cost[i, j] - gamma * torch.logsumexp(-options / gamma, 0)
    return table[-1, -1]
# %% check
template = torch.zeros(5, requires_grad=True)
opt = torch.optim.Adam([template], lr=0.1)
for _ in range(5):
    opt.zero_grad()
    sum(soft_dtw(template, walk) for walk in walks).backward()
    opt.step()
