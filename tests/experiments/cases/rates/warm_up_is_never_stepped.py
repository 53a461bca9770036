"""The schedule starts at 0, and nothing moves it on."""
# expect: learning-rate-too-low

# %% setup
X = torch.randn(100, 3)
net, y = nn.Linear(3, 1), X.sum(1, keepdim=True)
# %% check diff
  opt = torch.optim.Adam(net.parameters(), 0.1)
  ramp = torch.optim.lr_scheduler.LambdaLR(opt, lambda at: min(at / 5, 1))  # <- cause
  for _ in range(80):
      opt.zero_grad()
      loss = F.mse_loss(net(X), y)
      loss.backward()
      opt.step()
+     ramp.step()
# %% proof
not loss < 0.3
