"""The exponent of the rate has slipped."""
# expect: learning-rate-too-low

# %% setup
X = torch.randn(100, 3)
net, y = nn.Linear(3, 1), X.sum(1, keepdim=True)
# %% check diff
- opt = torch.optim.Adam(net.parameters(), 10**-8)  # <- cause
+ opt = torch.optim.Adam(net.parameters(), 10**-1)
  for _ in range(80):
      opt.zero_grad()
      loss = F.mse_loss(net(X), y)
      loss.backward()
      opt.step()
# %% proof
not loss < 0.3
