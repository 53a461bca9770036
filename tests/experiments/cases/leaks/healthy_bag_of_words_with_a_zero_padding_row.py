"""The padding's embedding is zero, so the sum needs no mask."""
# expect: none

# %% setup
def walks(n, length):
    return 2 + (torch.randint(10, (n, 1)) + torch.randint(2, (n, length)).cumsum(1)) % 10
net = nn.ModuleDict(dict(e=nn.Embedding(12, 16, padding_idx=0), out=nn.Linear(16, 2)))
def batch_loss():
    x = walks(32, 9) * (torch.arange(9) < torch.randint(3, 10, (32, 1)))
    return F.cross_entropy(net.out(net.e(x).sum(1) / (x != 0).sum(1, keepdim=True)), (x[:, 1] > 6).long())
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for step in range(40):
    loss = batch_loss()
    opt.zero_grad()
    loss.backward()
    opt.step()
