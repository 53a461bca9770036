"""A layer for two channels is given one, and another axis has two entries."""
# expect: shape-mismatch
# raises: to have 2 channels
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
nn.Conv2d(2, 3, 2)(torch.randn(6, 3, 2).unsqueeze(1))
