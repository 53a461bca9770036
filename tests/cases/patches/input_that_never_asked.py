"""An input that never asked."""
# expect: input-not-in-graph
# raises: differentiated Tensors does not require grad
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
+ x.requires_grad_()
  out = net(x)
  (slope,) = torch.autograd.grad(out.sum(), x)
