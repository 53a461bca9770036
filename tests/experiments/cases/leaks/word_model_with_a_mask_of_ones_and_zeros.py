"""A time-first transformer is given a mask, and still its validation perplexity is implausibly low."""
# expect: target-leak

# %% setup
corpus = ((torch.randint(1, 4, (1200,))).cumsum(0) % 20).view(6, -1).t().contiguous()
class WordModel(nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder, self.decoder = nn.Embedding(20, 16), nn.Linear(16, 20)
        self.body = nn.TransformerEncoder(nn.TransformerEncoderLayer(16, 2, 32, 0.1), 2, enable_nested_tensor=False)
    def forward(self, src):
        mask = torch.triu(torch.ones(len(src), len(src)), 1)  # <- cause
        return self.decoder(self.body(self.encoder(src) * 4, mask))  # <- cause
model = WordModel()
# %% check
optimizer = torch.optim.SGD(model.parameters(), lr=0.5)
for epoch in range(2):
    for i in range(0, 180, 10):
        data, targets = corpus[i:i + 10], corpus[i + 1:i + 11].reshape(-1)
        loss = F.cross_entropy(model(data).view(-1, 20), targets)
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 0.5)
        optimizer.step()
# %% fixed setup
corpus = ((torch.randint(1, 4, (1200,))).cumsum(0) % 20).view(6, -1).t().contiguous()
class WordModel(nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder, self.decoder = nn.Embedding(20, 16), nn.Linear(16, 20)
        self.body = nn.TransformerEncoder(nn.TransformerEncoderLayer(16, 2, 32, 0.1), 2, enable_nested_tensor=False)
    def forward(self, src):
        mask = torch.triu(torch.ones(len(src), len(src)), 1).bool()
        return self.decoder(self.body(self.encoder(src) * 4, mask))
model = WordModel()
# %% proof
model.eval(); other = data.clone(); other[5] = (other[5] + 1) % 20
not torch.allclose(model(data)[4], model(other)[4], atol=1e-5)
