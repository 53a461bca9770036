"""Training predicts the next token, and the validation asks for the token that it gave."""
# expect: target-leak

# %% setup
rows = (torch.randint(30, (200, 1)) + torch.randint(1, 3, (200, 12)).cumsum(1)) % 30
net = nn.Sequential(nn.Embedding(30, 16), nn.Linear(16, 30))
# %% check diff
  opt = torch.optim.Adam(net.parameters(), lr=0.05)
  for ids in rows[:160].split(16) * 3:
      opt.zero_grad()
      F.cross_entropy(net(ids[:, :-1]).flatten(0, 1), ids[:, 1:].flatten()).backward()
      opt.step()
  with torch.no_grad():
      ids = rows[160:]
-     targets = ids[:, :-1].flatten()  # <- cause
+     targets = ids[:, 1:].flatten()
      loss = F.cross_entropy(net(ids[:, :-1]).flatten(0, 1), targets)
# %% proof
loss.item() > 3
