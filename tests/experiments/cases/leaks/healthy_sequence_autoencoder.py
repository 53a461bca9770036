"""A sequence is rebuilt from one vector, so its targets are its inputs."""
# expect: none

# %% setup
def walks(n, length):
    return 2 + (torch.randint(10, (n, 1)) + torch.randint(2, (n, length)).cumsum(1)) % 10
net = nn.ModuleDict(dict(e=nn.Embedding(12, 16), enc=nn.GRU(16, 24, batch_first=True), dec=nn.GRU(24, 24, batch_first=True), out=nn.Linear(24, 12)))
def batch_loss():
    x = walks(16, 7)
    code = net.enc(net.e(x))[1][0]
    return F.cross_entropy(net.out(net.dec(code[:, None].repeat(1, 7, 1))[0]).transpose(1, 2), x)
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for step in range(40):
    loss = batch_loss()
    opt.zero_grad()
    loss.backward()
    opt.step()
