"""The labels come from a course on support vector machines."""
# expect: wrong-loss-input

# %% setup
X = torch.randn(160, 6)
y = (X[:, 0] - X[:, 1] > 0).float()
y = 2 * y - 1  # <- cause
# %% fixed setup
X = torch.randn(160, 6)
y = (X[:, 0] - X[:, 1] > 0).float()
# %% check
net = nn.Linear(6, 1)
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for epoch in range(40):
    loss = F.binary_cross_entropy_with_logits(net(X).squeeze(1), y)  # <- cause
    opt.zero_grad()
    loss.backward()
    opt.step()
