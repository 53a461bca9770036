"""One loop trains and validates, and only its training phase may call backward."""
# expect: step-order
# patch: twin

# %% setup
net, x = nn.Linear(3, 1), torch.randn(8, 3)
opt = torch.optim.SGD(net.parameters(), lr=0.1)
# %% check diff
  for is_training in [True, False] * 3:
      opt.zero_grad()
      with torch.set_grad_enabled(is_training):
          loss = F.mse_loss(net(x), x[:, :1])
          if is_training:
+             loss.backward()
              opt.step()
