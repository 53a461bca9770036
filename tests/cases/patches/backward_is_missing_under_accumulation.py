"""The optimizer steps after every third batch, and each batch needs its backward."""
# expect: step-order
# patch: twin

# %% setup
net, x = nn.Linear(3, 1), torch.randn(9, 8, 3)
opt = torch.optim.SGD(net.parameters(), lr=0.1)
# %% check diff
  for at, rows in enumerate(x):
      loss = F.mse_loss(net(rows), rows[:, :1])
+     loss.backward()
      if at % 3 == 0:
          opt.step()
          opt.zero_grad()
