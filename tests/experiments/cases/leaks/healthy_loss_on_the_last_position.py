"""A bidirectional reader predicts only the token after its window."""
# expect: none

# %% setup
def walks(n, length):
    return 2 + (torch.randint(10, (n, 1)) + torch.randint(2, (n, length)).cumsum(1)) % 10
net = nn.ModuleDict(dict(e=nn.Embedding(12, 16), rnn=nn.LSTM(16, 12, batch_first=True, bidirectional=True), out=nn.Linear(24, 12)))
def batch_loss():
    x = walks(32, 9)
    return F.cross_entropy(net.out(torch.cat([*net.rnn(net.e(x[:, :-1]))[1][0]], 1)), x[:, -1])
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for step in range(40):
    loss = batch_loss()
    opt.zero_grad()
    loss.backward()
    opt.step()
