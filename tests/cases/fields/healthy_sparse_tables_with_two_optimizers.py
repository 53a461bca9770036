"""Sparse embeddings go to SparseAdam and the dense head to AdamW; most rows get no gradient in a step."""
# expect: none

# %% setup
users, tags = nn.Embedding(500, 6, sparse=True), nn.EmbeddingBag(300, 6, sparse=True)
head = nn.Linear(6, 1)
opts = [torch.optim.SparseAdam([users.weight, tags.weight], lr=0.02), torch.optim.AdamW(head.parameters(), lr=0.01)]
# %% check
for step in range(10):
    score = head(users(torch.randint(500, (8,))) * tags(torch.randint(300, (8, 3))))
    F.binary_cross_entropy_with_logits(score, torch.rand(8, 1).round()).backward()
    for opt in opts:
        opt.step()
        opt.zero_grad()
