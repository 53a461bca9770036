"""A value computed in the constructor."""
# expect: graph-reused
# raises: backward through the graph a second time
# patch: none

# %% setup
net = nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 1))
x, y, scale = torch.randn(8, 3), torch.randn(8, 1), nn.Parameter(torch.ones(1))
opt = torch.optim.SGD(net.parameters(), lr=0.1)
def train(loss):
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% check diff
  class Scale(nn.Module):
      def __init__(self):
          super().__init__()
          self.raw = nn.Parameter(torch.zeros(1))
-         self.scale = self.raw.exp()
      def forward(self, x):
+         self.scale = self.raw.exp()
          return self.scale * x
  model = Scale()
  own = torch.optim.SGD(model.parameters(), lr=0.1)
  for _ in range(3):
      own.zero_grad()
      F.mse_loss(model(y), 2 * y).backward()
      own.step()
