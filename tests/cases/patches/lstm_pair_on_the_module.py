"""An LSTM's pair on the module."""
# expect: state-carried-over
# raises: modified by an inplace operation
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
  class Net(nn.Module):
      def __init__(self):
          super().__init__()
          self.rnn, self.state = nn.LSTM(3, 1), None
      def forward(self, x):
          out, self.state = self.rnn(x, self.state)
          return out
  model = Net()
  own = torch.optim.SGD(model.parameters(), lr=0.1)
  for _ in range(3):
      own.zero_grad()
      loss = F.mse_loss(model(x), y)
-     loss.backward(retain_graph=True)
+     loss.backward()
+     model.state = tuple(each.detach() for each in model.state)
      own.step()
