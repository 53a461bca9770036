"""Permuted sequences: the time axis is shuffled once, on purpose."""
# expect: none

# %% setup
X = torch.randn(96, 7, 3)
y = (X[:, :, 0].sum(1) > 0).long()
gru, head = nn.GRU(3, 6, batch_first=True), nn.Linear(6, 2)
# %% check
order = torch.randperm(7)
opt = torch.optim.Adam([*gru.parameters(), *head.parameters()], lr=0.02)
for step in range(6):
    loss = F.cross_entropy(head(gru(X[:, order])[0][:, -1]), y)
    opt.zero_grad()
    loss.backward()
    opt.step()
