"""Updates from stored gradients with a line between them."""
# expect: inplace-on-leaf
# raises: leaf Variable that requires grad is being used in an in-place operation
# patch: none

# %% setup
net = nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 1))
x, y, scale = torch.randn(8, 3), torch.randn(8, 1), nn.Parameter(torch.ones(1))
opt = torch.optim.SGD(net.parameters(), lr=0.1)
def train(loss):
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% check
shift = torch.zeros(1, requires_grad=True)
net.grads = torch.autograd.grad((scale * y + shift).square().mean(), [scale, shift])
scale -= 0.1 * net.grads[0]
print(scale)
shift -= 0.1 * net.grads[1]
