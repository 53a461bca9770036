"""One model reads forwards and one backwards, each with its own targets."""
# expect: none

# %% setup
def walks(n, length):
    return 2 + (torch.randint(10, (n, 1)) + torch.randint(2, (n, length)).cumsum(1)) % 10
net = nn.ModuleDict(dict(e=nn.Embedding(12, 16), rnn=nn.LSTM(16, 12, batch_first=True, bidirectional=True), out=nn.Linear(12, 12)))
def batch_loss():
    x = walks(16, 10)
    ahead, back = net.rnn(net.e(x))[0].chunk(2, -1)
    return F.cross_entropy(net.out(ahead[:, :-1]).transpose(1, 2), x[:, 1:]) + F.cross_entropy(net.out(back[:, 1:]).transpose(1, 2), x[:, :-1])
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for step in range(40):
    loss = batch_loss()
    opt.zero_grad()
    loss.backward()
    opt.step()
