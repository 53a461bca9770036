"""Only the test images are centred, so their black background becomes -1. A long validation runs just before them."""
# expect: preprocessing-mismatch

# %% setup
from torch.utils.data import DataLoader, TensorDataset
strokes = (torch.rand(4, 64) < 0.2).float()

def drawings(n):
    kinds = torch.randint(4, (n,))
    return TensorDataset(strokes[kinds] * torch.rand(n, 64), kinds)

training, validation, test = drawings(512), drawings(320), drawings(128)
net = nn.Sequential(nn.Linear(64, 32), nn.ReLU(), nn.Linear(32, 4))
# %% check diff
  opt = torch.optim.Adam(net.parameters(), lr=0.01)
  for x, y in DataLoader(training, 16, shuffle=True):
      opt.zero_grad()
      F.cross_entropy(net(x), y).backward()
      opt.step()
  with torch.no_grad():
      held_out = [F.cross_entropy(net(x), y).item() for x, y in DataLoader(validation, 4)]
  with torch.no_grad():
      for x, y in DataLoader(test, 64):
-         loss = F.cross_entropy(net((x - 0.5) / 0.5), y)  # <- cause
+         loss = F.cross_entropy(net(x), y)
# %% proof
loss.item() > 5 * sum(held_out) / len(held_out)
