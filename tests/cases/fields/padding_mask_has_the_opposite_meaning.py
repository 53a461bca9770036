"""A review classifier pools over its tokens with a mask and learns nothing about any word."""
# expect: zero-gradient

# %% setup
def collate(reviews):
    ids = nn.utils.rnn.pad_sequence(reviews, batch_first=True)
    return ids, ids == 0  # <- cause

class Reviews(nn.Module):
    def __init__(self):
        super().__init__()
        self.words = nn.Embedding(20, 6, padding_idx=0)  # <- cause
        self.out = nn.Linear(6, 2)

    def forward(self, ids, mask):
        summed = (self.words(ids) * mask[..., None]).sum(1)  # <- cause
        return self.out(summed / mask.sum(1, keepdim=True).clamp(min=1))

net = Reviews()
ids, mask = collate([torch.randint(1, 20, (3 + i % 4,)) for i in range(16)])
# %% fixed setup
def collate(reviews):
    ids = nn.utils.rnn.pad_sequence(reviews, batch_first=True)
    return ids, ids != 0

class Reviews(nn.Module):
    def __init__(self):
        super().__init__()
        self.words = nn.Embedding(20, 6, padding_idx=0)
        self.out = nn.Linear(6, 2)

    def forward(self, ids, mask):
        summed = (self.words(ids) * mask[..., None]).sum(1)
        return self.out(summed / mask.sum(1, keepdim=True).clamp(min=1))

net = Reviews()
ids, mask = collate([torch.randint(1, 20, (3 + i % 4,)) for i in range(16)])
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.02)
for epoch in range(12):
    opt.zero_grad()
    F.cross_entropy(net(ids, mask), ids[:, 0] % 2).backward()
    opt.step()
# %% proof
not net.words.weight.grad.any()
