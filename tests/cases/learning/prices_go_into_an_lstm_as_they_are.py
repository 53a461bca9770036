"""Prices in the thousands saturate every gate."""
# expect: unscaled-input

# %% setup
steps = torch.randn(96, 8, 1)
y = (steps.sum((1, 2)) > 0).long()
# %% check
X = 3000 + 20 * steps.cumsum(1)  # <- cause
lstm, head = nn.LSTM(1, 8, batch_first=True), nn.Linear(8, 2)
opt = torch.optim.Adam([*lstm.parameters(), *head.parameters()], lr=0.01)
for epoch in range(30):
    loss = F.cross_entropy(head(lstm(X)[0][:, -1]), y)  # <- cause
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% fixed check
X = steps.cumsum(1) / 3
lstm, head = nn.LSTM(1, 8, batch_first=True), nn.Linear(8, 2)
opt = torch.optim.Adam([*lstm.parameters(), *head.parameters()], lr=0.01)
for epoch in range(30):
    loss = F.cross_entropy(head(lstm(X)[0][:, -1]), y)
    opt.zero_grad()
    loss.backward()
    opt.step()
