"""A trunk that both losses may be meant to train."""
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
# %% check
head = nn.Linear(1, 1)
own = torch.optim.SGD(head.parameters(), lr=0.1)
opt.zero_grad()
features = net(x)
F.mse_loss(head(features), y).backward()
own.step()
F.mse_loss(features, y).backward()
opt.step()
