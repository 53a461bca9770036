"""Padding comes last, so no real position can see it."""
# expect: none

# %% setup
def walks(n, length):
    return 2 + (torch.randint(10, (n, 1)) + torch.randint(2, (n, length)).cumsum(1)) % 10
net = nn.ModuleDict(dict(e=nn.Embedding(12, 16), block=nn.TransformerEncoderLayer(16, 2, 16, 0.1, batch_first=True), out=nn.Linear(16, 12)))
def batch_loss():
    x = walks(16, 11) * (torch.arange(11) < torch.randint(4, 12, (16, 1)))
    h = net.block(net.e(x[:, :-1]), nn.Transformer.generate_square_subsequent_mask(10))
    return F.cross_entropy(net.out(h).flatten(0, 1), x[:, 1:].flatten(), ignore_index=0)
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for step in range(40):
    loss = batch_loss()
    opt.zero_grad()
    loss.backward()
    opt.step()
