"""MoCo: a key encoder follows by moving average and its outputs fill a queue after each update."""
# expect: none

# %% setup
import copy
query = nn.Sequential(nn.Linear(8, 12), nn.ReLU(), nn.Linear(12, 4))
key = copy.deepcopy(query)
queue = F.normalize(torch.randn(32, 4))
opt = torch.optim.SGD(query.parameters(), lr=0.03)
# %% check
for i, x in enumerate(torch.randn(14, 8, 8)):
    q = F.normalize(query(x + 0.1 * torch.randn_like(x)))
    k = F.normalize(key(x)).detach()
    logits = torch.cat([(q * k).sum(1, keepdim=True), q @ queue.T], 1) / 0.2
    opt.zero_grad()
    F.cross_entropy(logits, torch.zeros(8, dtype=torch.long)).backward()
    opt.step()
    queue[i % 4 * 8:i % 4 * 8 + 8] = k
    for a, b in zip(key.parameters(), query.parameters()):
        a.data = 0.95 * a.data + 0.05 * b.data
