"""A pointer model orders shuffled sentences, masking the ones already chosen; backward names a BoolTensor."""
# expect: saved-tensor-modified
# raises: modified by an inplace operation

# %% setup
class Pointer(nn.Module):
    def __init__(self):
        super().__init__()
        self.query = nn.Linear(6, 6)

    def forward(self, sentences, order):
        rows = torch.arange(len(order))
        used = torch.zeros(order.shape, dtype=torch.bool)
        last, nll = sentences.mean(1), 0
        for pick in order.T[:-1]:
            scores = (sentences @ self.query(last)[:, :, None]).squeeze(2)
            nll += F.cross_entropy(scores.masked_fill(used, -1e9), pick)
            used[rows, pick] = True  # <- cause
            last = sentences[rows, pick]
        return nll

sentences = torch.randn(8, 4, 6)
order, pointer = sentences[..., 0].argsort(1), Pointer()
# %% fixed setup
class Pointer(nn.Module):
    def __init__(self):
        super().__init__()
        self.query = nn.Linear(6, 6)

    def forward(self, sentences, order):
        rows = torch.arange(len(order))
        used = torch.zeros(order.shape, dtype=torch.bool)
        last, nll = sentences.mean(1), 0
        for pick in order.T[:-1]:
            scores = (sentences @ self.query(last)[:, :, None]).squeeze(2)
            nll += F.cross_entropy(scores.masked_fill(used, -1e9), pick)
            used = used.clone()
            used[rows, pick] = True
            last = sentences[rows, pick]
        return nll

sentences = torch.randn(8, 4, 6)
order, pointer = sentences[..., 0].argsort(1), Pointer()
# %% check
opt = torch.optim.Adam(pointer.parameters(), lr=0.02)
for epoch in range(5):
    opt.zero_grad()
    pointer(sentences, order).backward()
    opt.step()
