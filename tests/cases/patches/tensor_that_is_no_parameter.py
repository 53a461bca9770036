"""A tensor that is no Parameter."""
# expect: not-in-optimizer
# patch: twin

# %% setup
net = nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 1))
x, y, scale = torch.randn(8, 3), torch.randn(8, 1), nn.Parameter(torch.ones(1))
opt = torch.optim.SGD(net.parameters(), lr=0.1)
def train(loss):
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% check diff
  class Net(nn.Linear):
      def __init__(self):
          super().__init__(3, 1)
-         self.gain = torch.ones(1, requires_grad=True)
+         self.gain = nn.Parameter(torch.ones(1))
      def forward(self, x):
          return super().forward(x) * self.gain
  model = Net()
  own = torch.optim.SGD(model.parameters(), lr=0.1)
  for _ in range(3):
      own.zero_grad()
      F.mse_loss(model(x), y).backward()
      own.step()
