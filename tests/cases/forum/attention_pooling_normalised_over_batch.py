"""A sentence's prediction depends on which others are in its batch."""
# expect: wrong-dim

# %% setup
class Pool(nn.Module):
    def __init__(self):
        super().__init__()
        self.emb, self.score, self.out = nn.Embedding(25, 8), nn.Linear(8, 1, bias=False), nn.Linear(8, 2)
    def forward(self, ids):
        h = self.emb(ids)  # batch, time, features
        alpha = F.softmax(self.score(h), dim=0)  # <- cause
        return self.out((alpha * h).sum(dim=1))
model = Pool()
ids = torch.randint(25, (32, 7))
y = (ids < 2).any(1).long()
# %% check
opt = torch.optim.Adam(model.parameters(), lr=0.02)
for epoch in range(30):
    loss = F.cross_entropy(model(ids), y)
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% fixed setup
class Pool(nn.Module):
    def __init__(self):
        super().__init__()
        self.emb, self.score, self.out = nn.Embedding(25, 8), nn.Linear(8, 1, bias=False), nn.Linear(8, 2)
    def forward(self, ids):
        h = self.emb(ids)  # batch, time, features
        alpha = F.softmax(self.score(h), dim=1)
        return self.out((alpha * h).sum(dim=1))
model = Pool()
ids = torch.randint(25, (32, 7))
y = (ids < 2).any(1).long()
# %% proof
not torch.allclose(model(ids)[:3], model(ids[:3]), atol=1e-4)
