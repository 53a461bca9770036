"""A regression maximises a likelihood, or should."""
# expect: loss-rises

# %% setup
X = torch.randn(160, 5)
y = X @ torch.tensor([1.0, -2, 0.5, 0, 1]) + 0.1 * torch.randn(160)
# %% check
net = nn.Linear(5, 1)
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for epoch in range(40):
    dist = torch.distributions.Normal(net(X).squeeze(1), 1.0)
    loss = dist.log_prob(y).mean()  # <- cause
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% fixed check
net = nn.Linear(5, 1)
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for epoch in range(40):
    dist = torch.distributions.Normal(net(X).squeeze(1), 1.0)
    loss = -dist.log_prob(y).mean()
    opt.zero_grad()
    loss.backward()
    opt.step()
