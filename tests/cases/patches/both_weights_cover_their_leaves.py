"""Both weights cover their leaves."""
# expect: non-leaf-grad
# raises: can't optimize a non-leaf Tensor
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
- w = torch.randn(3, 1, requires_grad=True) * 0.1
- b = torch.zeros(1, requires_grad=True).float() / 2
+ w = (torch.randn(3, 1) * 0.1).requires_grad_()
+ b = (torch.zeros(1).float() / 2).requires_grad_()
  own = torch.optim.SGD([w, b], lr=0.1)
  F.mse_loss(x @ w + b, y).backward()
  own.step()
