"""Gradient-times-input scores for the words of a review fail with a tensor that was not used."""
# expect: input-not-in-graph
# raises: not have been used in the graph

# %% setup
class Reviewer(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(30, 6)
        self.top = nn.Sequential(nn.Linear(6, 8), nn.Tanh(), nn.Linear(8, 2))

    def forward(self, ids=None, vectors=None):
        vectors = self.embed(ids) if vectors is None else vectors
        return self.top(vectors).mean(0)

def word_scores(model, ids):
    vectors = model.embed(ids)  # <- cause
    logits = model(ids)
    (slope,) = torch.autograd.grad(logits[logits.argmax()], vectors)  # <- cause
    return (slope * vectors).sum(1).detach()

reviewer = Reviewer().eval()
# %% fixed setup
class Reviewer(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(30, 6)
        self.top = nn.Sequential(nn.Linear(6, 8), nn.Tanh(), nn.Linear(8, 2))

    def forward(self, ids=None, vectors=None):
        vectors = self.embed(ids) if vectors is None else vectors
        return self.top(vectors).mean(0)

def word_scores(model, ids):
    vectors = model.embed(ids)
    logits = model(vectors=vectors)
    (slope,) = torch.autograd.grad(logits[logits.argmax()], vectors)
    return (slope * vectors).sum(1).detach()

reviewer = Reviewer().eval()
# %% check
print(word_scores(reviewer, torch.tensor([4, 17, 9, 22])))
