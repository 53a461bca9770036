"""Both sides of KLDivLoss are log-probabilities, and nothing says so."""
# expect: wrong-loss-input

# %% setup
y = torch.arange(192) % 4
X = torch.randn(4, 8)[y] + 0.5 * torch.randn(192, 8)
net = nn.Sequential(nn.Linear(8, 24), nn.ReLU(), nn.Linear(24, 4))
teacher = nn.Linear(8, 4).requires_grad_(False)
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
kl = nn.KLDivLoss(reduction="batchmean")  # <- cause
for epoch in range(10):
    loss = kl(net(X).log_softmax(1), teacher(X).log_softmax(1))  # <- cause
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% fixed check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
kl = nn.KLDivLoss(reduction="batchmean", log_target=True)
for epoch in range(10):
    loss = kl(net(X).log_softmax(1), teacher(X).log_softmax(1))
    opt.zero_grad()
    loss.backward()
    opt.step()
