"""A sequence-to-sequence translator gives the same translation for every source sentence."""
# expect: unused-parameter

# %% setup
class Translator(nn.Module):
    def __init__(self):
        super().__init__()
        self.src_embed, self.tgt_embed = nn.Embedding(14, 6), nn.Embedding(14, 6)
        self.encoder, self.decoder = nn.GRU(6, 8, batch_first=True), nn.GRU(6, 8, batch_first=True)
        self.vocab = nn.Linear(8, 14)

    def decode(self, tokens, hidden=None):
        return self.vocab(self.decoder(self.tgt_embed(tokens), hidden)[0])

    def forward(self, source, target):
        _, hidden = self.encoder(self.src_embed(source))  # <- cause
        return self.decode(target)  # <- cause

french = torch.randint(1, 14, (10, 5))
english = F.pad(french.flip(1), (1, 0))
model = Translator()
# %% fixed setup
class Translator(nn.Module):
    def __init__(self):
        super().__init__()
        self.src_embed, self.tgt_embed = nn.Embedding(14, 6), nn.Embedding(14, 6)
        self.encoder, self.decoder = nn.GRU(6, 8, batch_first=True), nn.GRU(6, 8, batch_first=True)
        self.vocab = nn.Linear(8, 14)

    def decode(self, tokens, hidden=None):
        return self.vocab(self.decoder(self.tgt_embed(tokens), hidden)[0])

    def forward(self, source, target):
        _, hidden = self.encoder(self.src_embed(source))
        return self.decode(target, hidden)

french = torch.randint(1, 14, (10, 5))
english = F.pad(french.flip(1), (1, 0))
model = Translator()
# %% check
opt = torch.optim.Adam(model.parameters(), lr=0.01)
for epoch in range(8):
    loss = F.cross_entropy(model(french, english[:, :-1]).transpose(1, 2), english[:, 1:])
    opt.zero_grad()
    loss.backward()
    nn.utils.clip_grad_norm_(model.parameters(), 1)
    opt.step()
print("perplexity", loss.exp().item())
# %% proof
model.encoder.weight_ih_l0.grad is None
