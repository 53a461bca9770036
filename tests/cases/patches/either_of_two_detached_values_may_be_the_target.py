"""Either of two detached values may be the target."""
# expect: graph-detached
# raises: does not require grad and does not have a grad_fn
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
guess = net(x).detach()
target = y + 0.9 * net(x + 1).detach()
train((guess - target).square().mean())
