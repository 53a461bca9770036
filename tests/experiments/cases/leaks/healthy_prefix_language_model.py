"""The prompt attends both ways, and a mask of weights keeps it out of the loss."""
# expect: none

# %% setup
def walks(n, length):
    return 2 + (torch.randint(10, (n, 1)) + torch.randint(2, (n, length)).cumsum(1)) % 10
net = nn.ModuleDict(dict(e=nn.Embedding(12, 16), block=nn.TransformerEncoderLayer(16, 2, 16, 0.0, batch_first=True), out=nn.Linear(16, 12)))
hidden = torch.ones(12, 12).triu(1).bool()
hidden[:, :9] = False
def batch_loss():
    x = walks(16, 13)
    each = F.cross_entropy(net.out(net.block(net.e(x[:, :-1]), hidden)).transpose(1, 2), x[:, 1:], reduction="none")
    answer = (torch.arange(12) >= 8).float()
    return (each * answer).sum() / (16 * answer.sum())
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for step in range(40):
    loss = batch_loss()
    opt.zero_grad()
    loss.backward()
    opt.step()
