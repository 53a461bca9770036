"""A translation model has a tiny training loss, and greedy decoding repeats one word."""
# expect: target-leak

# %% setup
def pairs(n):
    src = torch.randint(2, 14, (n, 6))
    return src, torch.cat([torch.ones(n, 1).long(), 15 - src.flip(1)], 1)
class Translator(nn.Module):
    def __init__(self):
        super().__init__()
        self.src, self.tgt, self.pos = nn.Embedding(16, 24), nn.Embedding(16, 24), nn.Parameter(torch.randn(6, 24))
        self.core, self.gen = nn.Transformer(24, 2, 1, 1, 32, 0.0, batch_first=True), nn.Linear(24, 16)
    def forward(self, src, tgt):
        mask = self.core.generate_square_subsequent_mask(6)
        return self.gen(self.core(self.src(src) + self.pos, self.tgt(tgt) + self.pos, src_mask=mask))  # <- cause
model = Translator()
# %% check
opt, loss_fn = torch.optim.Adam(model.parameters(), lr=5e-3), nn.CrossEntropyLoss(ignore_index=0)
for step in range(50):
    src, tgt = pairs(24)
    logits = model(src, tgt[:, :-1])
    loss = loss_fn(logits.reshape(-1, 16), tgt[:, 1:].reshape(-1))
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% fixed setup
def pairs(n):
    src = torch.randint(2, 14, (n, 6))
    return src, torch.cat([torch.ones(n, 1).long(), 15 - src.flip(1)], 1)
class Translator(nn.Module):
    def __init__(self):
        super().__init__()
        self.src, self.tgt, self.pos = nn.Embedding(16, 24), nn.Embedding(16, 24), nn.Parameter(torch.randn(6, 24))
        self.core, self.gen = nn.Transformer(24, 2, 1, 1, 32, 0.0, batch_first=True), nn.Linear(24, 16)
    def forward(self, src, tgt):
        mask = self.core.generate_square_subsequent_mask(6)
        return self.gen(self.core(self.src(src) + self.pos, self.tgt(tgt) + self.pos, tgt_mask=mask))
model = Translator()
# %% proof
other = tgt[:, :-1].clone(); other[:, 4] = 0
not torch.allclose(model(src, tgt[:, :-1])[:, 3], model(src, other)[:, 3], atol=1e-5)
