"""Tokens are sorted by expert and split by counts that go through Python."""
# expect: none

# %% setup
def walks(n, length):
    return 2 + (torch.randint(10, (n, 1)) + torch.randint(2, (n, length)).cumsum(1)) % 10
net = nn.ModuleDict(dict(e=nn.Embedding(12, 16), route=nn.Linear(16, 3), experts=nn.ModuleList(nn.Linear(16, 12) for _ in range(3))))
def batch_loss():
    x = walks(8, 11)
    h = net.e(x[:, :-1]).flatten(0, 1)
    weight, chosen = net.route(h).softmax(-1).max(-1)
    order = chosen.argsort(stable=True)
    parts = h[order].split(chosen.bincount(minlength=3).tolist())
    out = torch.cat([expert(part) for expert, part in zip(net.experts, parts)])[order.argsort()]
    return F.cross_entropy(out * weight[:, None], x[:, 1:].flatten())
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for step in range(40):
    loss = batch_loss()
    opt.zero_grad()
    loss.backward()
    opt.step()
