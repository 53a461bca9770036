"""A melody model remembers its state from bar to bar; the second bar fails."""
# expect: state-carried-over
# raises: backward through the graph a second time

# %% setup
class Melody(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.rnn, self.out = nn.Embedding(12, 6), nn.RNN(6, 8), nn.Linear(8, 12)
        self.hidden = None

    def forward(self, notes):
        h, self.hidden = self.rnn(self.embed(notes), self.hidden)  # <- cause
        return self.out(h)

net, bars = Melody(), torch.randint(12, (6, 9))
# %% fixed setup
class Melody(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.rnn, self.out = nn.Embedding(12, 6), nn.RNN(6, 8), nn.Linear(8, 12)
        self.hidden = None

    def forward(self, notes):
        h, self.hidden = self.rnn(self.embed(notes), self.hidden)
        self.hidden = self.hidden.detach()
        return self.out(h)

net, bars = Melody(), torch.randint(12, (6, 9))
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for bar in bars:
    opt.zero_grad()
    F.cross_entropy(net(bar[:-1]), bar[1:]).backward()
    opt.step()
