"""Batch norm pools over time in training, and uses fixed statistics afterwards."""
# expect: none

# %% setup
def walks(n, length):
    return 2 + (torch.randint(10, (n, 1)) + torch.randint(2, (n, length)).cumsum(1)) % 10
net = nn.ModuleDict(dict(e=nn.Embedding(12, 16), body=nn.Sequential(nn.ConstantPad1d((2, 0), 0.0), nn.Conv1d(16, 16, 3), nn.BatchNorm1d(16), nn.ReLU(), nn.Conv1d(16, 12, 1))))
def batch_loss():
    x = walks(8, 11)
    return F.cross_entropy(net.body(net.e(x[:, :-1]).transpose(1, 2)), x[:, 1:])
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for step in range(40):
    loss = batch_loss()
    opt.zero_grad()
    loss.backward()
    opt.step()
