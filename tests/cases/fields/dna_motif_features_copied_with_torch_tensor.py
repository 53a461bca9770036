"""Motif filters feed a binding classifier after a cast to float32; the filters stay random."""
# expect: graph-detached

# %% setup
class Binder(nn.Module):
    def __init__(self):
        super().__init__()
        self.motifs, self.out = nn.Conv1d(4, 5, 4), nn.Linear(6, 1)

    def forward(self, seq):
        hits = self.motifs(seq).amax(2)
        gc = seq[:, 1:3].mean((1, 2))[:, None]
        joined = torch.tensor(torch.cat([hits, gc], 1), dtype=torch.float32)  # <- cause
        return self.out(joined)

net, reads = Binder(), F.one_hot(torch.randint(4, (24, 15))).mT.float()
# %% fixed setup
class Binder(nn.Module):
    def __init__(self):
        super().__init__()
        self.motifs, self.out = nn.Conv1d(4, 5, 4), nn.Linear(6, 1)

    def forward(self, seq):
        hits = self.motifs(seq).amax(2)
        gc = seq[:, 1:3].mean((1, 2))[:, None]
        joined = torch.cat([hits, gc], 1).float()
        return self.out(joined)

net, reads = Binder(), F.one_hot(torch.randint(4, (24, 15))).mT.float()
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for epoch in range(8):
    opt.zero_grad()
    F.binary_cross_entropy_with_logits(net(reads), reads[:, :1, 7]).backward()
    opt.step()
# %% proof
net.motifs.weight.grad is None
