"""Pretrained word vectors should be pulled towards their synonyms; backward finds nothing to differentiate."""
# expect: nothing-requires-grad
# raises: does not require grad

# %% setup
glove = torch.randn(30, 8)
synonyms = torch.randint(30, (16, 2))
# %% check
vectors = nn.Embedding.from_pretrained(glove.clone())  # <- cause
original = vectors.weight.detach().clone()
opt = torch.optim.SGD(vectors.parameters(), lr=0.5)
vectors.train()
for _ in range(6):
    left, right = vectors(synonyms).unbind(1)
    loss = (1 - F.cosine_similarity(left, right)).mean() + F.mse_loss(vectors.weight, original)
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% fixed check
vectors = nn.Embedding.from_pretrained(glove.clone(), freeze=False)
original = vectors.weight.detach().clone()
opt = torch.optim.SGD(vectors.parameters(), lr=0.5)
vectors.train()
for _ in range(6):
    left, right = vectors(synonyms).unbind(1)
    loss = (1 - F.cosine_similarity(left, right)).mean() + F.mse_loss(vectors.weight, original)
    opt.zero_grad()
    loss.backward()
    opt.step()
