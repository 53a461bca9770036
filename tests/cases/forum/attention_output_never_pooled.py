"""Adding self-attention to my text classifier changed nothing."""
# expect: unused-parameter

# %% setup
class Text(nn.Module):
    def __init__(self):
        super().__init__()
        self.emb = nn.Embedding(20, 8)
        self.attn = nn.MultiheadAttention(8, 2, batch_first=True)
        self.cls = nn.Linear(8, 2)
    def forward(self, ids):
        e = self.emb(ids)
        attended, _ = self.attn(e, e, e)  # <- cause
        return self.cls(e.mean(dim=1))  # <- cause
model = Text()
ids = torch.randint(20, (40, 6))
y = (ids < 3).any(1).long()
# %% check
opt = torch.optim.AdamW(model.parameters(), lr=0.01)
for _ in range(20):
    loss = F.cross_entropy(model(ids), y)
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% fixed setup
class Text(nn.Module):
    def __init__(self):
        super().__init__()
        self.emb = nn.Embedding(20, 8)
        self.attn = nn.MultiheadAttention(8, 2, batch_first=True)
        self.cls = nn.Linear(8, 2)
    def forward(self, ids):
        e = self.emb(ids)
        attended, _ = self.attn(e, e, e)
        return self.cls((e + attended).mean(dim=1))
model = Text()
ids = torch.randint(20, (40, 6))
y = (ids < 3).any(1).long()
# %% proof
any(p.grad is None for p in model.parameters())
