"""A decoder with a gate over its padded captions scores well and describes nothing."""
# expect: target-leak

# %% setup
def captions(n):
    words = 1 + (torch.randint(11, (n, 1)) + torch.randint(2, (n, 10)).cumsum(1)) % 11
    return words * (torch.arange(10) < torch.randint(6, 11, (n, 1)))
class Decoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.words, self.gate, self.rnn, self.out = nn.Embedding(12, 16, padding_idx=0), nn.Linear(16, 16), nn.GRU(16, 16, batch_first=True), nn.Linear(16, 12)
    def forward(self, ids):
        e = self.words(ids)
        context = e.mean(1, keepdim=True)  # <- cause
        return self.out(self.rnn(e * self.gate(context).sigmoid())[0])  # <- cause
decoder = Decoder()
# %% check
opt = torch.optim.Adam(decoder.parameters(), lr=0.02)
for step in range(40):
    ids = captions(16)
    each = F.cross_entropy(decoder(ids[:, :-1]).transpose(1, 2), ids[:, 1:], reduction="none")
    real = (ids[:, 1:] != 0).float()
    loss = (each * real).sum() / real.sum()
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% fixed setup
def captions(n):
    words = 1 + (torch.randint(11, (n, 1)) + torch.randint(2, (n, 10)).cumsum(1)) % 11
    return words * (torch.arange(10) < torch.randint(6, 11, (n, 1)))
class Decoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.words, self.gate, self.rnn, self.out = nn.Embedding(12, 16, padding_idx=0), nn.Linear(16, 16), nn.GRU(16, 16, batch_first=True), nn.Linear(16, 12)
    def forward(self, ids):
        e = self.words(ids)
        context = e[:, :1]
        return self.out(self.rnn(e * self.gate(context).sigmoid())[0])
decoder = Decoder()
# %% proof
other = ids.clone(); other[:, 4] = other[:, 4] % 11 + 1
not torch.allclose(decoder(ids)[:, 3], decoder(other)[:, 3], atol=1e-5)
