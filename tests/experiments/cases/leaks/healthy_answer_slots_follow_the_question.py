"""Every row ends in the same three slots, at which the answer is read."""
# expect: none

# %% setup
def walks(n, length):
    return 2 + (torch.randint(10, (n, 1)) + torch.randint(2, (n, length)).cumsum(1)) % 10
net = nn.ModuleDict(dict(e=nn.Embedding(12, 16), block=nn.TransformerEncoderLayer(16, 2, 16, 0.0, batch_first=True), out=nn.Linear(16, 2)))
def batch_loss():
    x = walks(32, 6)
    h = net.block(net.e(F.pad(x, (0, 3), value=1)))
    return F.cross_entropy(net.out(h[:, -3:].mean(1)), (x[:, 2] > 6).long())
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for step in range(40):
    loss = batch_loss()
    opt.zero_grad()
    loss.backward()
    opt.step()
