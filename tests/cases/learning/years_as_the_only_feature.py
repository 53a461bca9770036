"""A trend is fitted to calendar years."""
# expect: unscaled-input

# %% setup
years = torch.arange(1980.0, 2020)[:, None]  # <- cause
level = torch.linspace(0, 2, 40)[:, None]
# %% fixed setup
years = (torch.arange(1980.0, 2020)[:, None] - 2000) / 10
level = torch.linspace(0, 2, 40)[:, None]
# %% check
net = nn.Linear(1, 1)
opt = torch.optim.SGD(net.parameters(), lr=0.01)
for epoch in range(100):
    loss = F.mse_loss(net(years), level)  # <- cause
    opt.zero_grad()
    loss.backward()
    opt.step()
