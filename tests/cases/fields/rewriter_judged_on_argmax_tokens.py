"""A sentence rewriter should learn to please a sentiment judge; the loss falls, but only the judge is changing."""
# expect: non-differentiable-op

# %% setup
rewriter = nn.Sequential(nn.Embedding(20, 8), nn.Linear(8, 20))

class Judge(nn.Module):
    def __init__(self):
        super().__init__()
        self.words, self.out = nn.Embedding(20, 6), nn.Linear(6, 1)

    def forward(self, logits):
        tokens = logits.topk(1, dim=-1).indices.squeeze(-1)  # <- cause
        vectors = self.words(tokens)
        return self.out(vectors.mean(1))

judge, sentences = Judge(), torch.randint(20, (12, 6))
# %% fixed setup
rewriter = nn.Sequential(nn.Embedding(20, 8), nn.Linear(8, 20))

class Judge(nn.Module):
    def __init__(self):
        super().__init__()
        self.words, self.out = nn.Embedding(20, 6), nn.Linear(6, 1)

    def forward(self, logits):
        vectors = F.gumbel_softmax(logits, hard=True) @ self.words.weight
        return self.out(vectors.mean(1))

judge, sentences = Judge(), torch.randint(20, (12, 6))
# %% check
opt = torch.optim.Adam([*rewriter.parameters(), *judge.parameters()], lr=0.01)
for step in range(8):
    loss = F.softplus(-judge(rewriter(sentences))).mean()
    opt.zero_grad()
    loss.backward()
    opt.step()
    print(round(loss.item(), 3))
# %% proof
rewriter[1].weight.grad is None
