"""The loss of a binary classifier falls, and its accuracy stays at a half."""
# expect: wrong-metric

# %% setup
X = torch.randn(160, 4)
y = (X[:, 0] > 0).long()
def train(net, loss):
    opt = torch.optim.Adam(net.parameters(), lr=0.03)
    for _ in range(80):
        rows = torch.randperm(100)[:64]
        opt.zero_grad()
        loss(net(X[rows]), y[rows]).backward()
        opt.step()
net = nn.Linear(4, 1)
# %% check diff
  train(net, lambda out, y: F.binary_cross_entropy_with_logits(out[:, 0], y.float()))
  with torch.no_grad():
-     guesses = net(X[100:]).argmax(dim=1)  # <- cause
+     guesses = net(X[100:])[:, 0] > 0
  accuracy = (guesses == y[100:]).float().mean()
# %% proof
accuracy < 0.8
