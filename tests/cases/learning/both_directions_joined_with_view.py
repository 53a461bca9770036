"""The last states of a two-way LSTM are joined with view."""
# expect: samples-mixed

# %% setup
X = torch.randn(96, 7, 3)
y = (X[:, :, 0].sum(1) > 0).long()
lstm, head = nn.LSTM(3, 6, batch_first=True, bidirectional=True), nn.Linear(12, 2)
# %% check
opt = torch.optim.Adam([*lstm.parameters(), *head.parameters()], lr=0.02)
for epoch in range(15):
    _, (h, c) = lstm(X)
    joined = h.view(len(X), -1)  # <- cause
    loss = F.cross_entropy(head(joined), y)
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% fixed check
opt = torch.optim.Adam([*lstm.parameters(), *head.parameters()], lr=0.02)
for epoch in range(15):
    _, (h, c) = lstm(X)
    joined = torch.cat([h[0], h[1]], dim=1)
    loss = F.cross_entropy(head(joined), y)
    opt.zero_grad()
    loss.backward()
    opt.step()
