"""A tagger masks its padding by hand instead of using ignore_index; backward now raises."""
# expect: non-scalar-backward
# raises: scalar outputs

# %% setup
def masked_loss(logits, tags, lengths):
    per_token = F.cross_entropy(logits.transpose(1, 2), tags, reduction="none")  # <- cause
    real = torch.arange(tags.shape[1]) < lengths[:, None]
    return (per_token * real).sum() / lengths  # <- cause

words, lengths = torch.randint(25, (6, 7)), torch.tensor([7, 3, 5, 6, 2, 4])
tags = words % 4
tagger = nn.Sequential(nn.Embedding(25, 8), nn.Linear(8, 4))
# %% fixed setup
def masked_loss(logits, tags, lengths):
    per_token = F.cross_entropy(logits.transpose(1, 2), tags, reduction="none")
    real = torch.arange(tags.shape[1]) < lengths[:, None]
    return (per_token * real).sum() / lengths.sum()

words, lengths = torch.randint(25, (6, 7)), torch.tensor([7, 3, 5, 6, 2, 4])
tags = words % 4
tagger = nn.Sequential(nn.Embedding(25, 8), nn.Linear(8, 4))
# %% check
opt = torch.optim.Adam(tagger.parameters(), lr=0.02)
for epoch in range(6):
    opt.zero_grad()
    loss = masked_loss(tagger(words), tags, lengths)  # <- cause
    loss.backward()  # <- cause
    opt.step()
