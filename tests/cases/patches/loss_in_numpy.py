"""A loss in NumPy."""
# expect: graph-detached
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
  import numpy as np
- error = net(x).detach().numpy() - y.numpy()
+ error = net(x) - torch.as_tensor(y.numpy())
- train(torch.tensor(np.mean(np.abs(error)), requires_grad=True))
+ train(torch.mean(torch.abs(error)))
