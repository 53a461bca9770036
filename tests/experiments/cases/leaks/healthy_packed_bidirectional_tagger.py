"""A bidirectional tagger reads packed sentences."""
# expect: none

# %% setup
def walks(n, length):
    return 2 + (torch.randint(10, (n, 1)) + torch.randint(2, (n, length)).cumsum(1)) % 10
net = nn.ModuleDict(dict(e=nn.Embedding(12, 16), rnn=nn.LSTM(16, 12, batch_first=True, bidirectional=True), out=nn.Linear(24, 3)))
def batch_loss():
    lengths = torch.randint(3, 10, (16,))
    x = walks(16, 9) * (torch.arange(9) < lengths[:, None])
    packed = nn.utils.rnn.pack_padded_sequence(net.e(x), lengths, batch_first=True, enforce_sorted=False)
    h = nn.utils.rnn.pad_packed_sequence(net.rnn(packed)[0], batch_first=True, total_length=9)[0]
    return F.cross_entropy(net.out(h).flatten(0, 1), (x % 3).masked_fill(x == 0, -100).flatten())
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for step in range(40):
    loss = batch_loss()
    opt.zero_grad()
    loss.backward()
    opt.step()
