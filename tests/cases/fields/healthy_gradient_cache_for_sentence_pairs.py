"""A large contrastive batch is encoded without a graph, differentiated at the embeddings, then replayed in chunks."""
# expect: none

# %% setup
encoder = nn.Sequential(nn.EmbeddingBag(30, 8), nn.Linear(8, 6))
texts = torch.randint(30, (16, 5))
# %% check
opt = torch.optim.Adam(encoder.parameters(), lr=0.01)
for step in range(5):
    with torch.no_grad():
        cached = torch.cat([encoder(chunk) for chunk in texts.split(4)])
    cached.requires_grad_()
    questions, answers = F.normalize(cached, dim=1).chunk(2)
    F.cross_entropy(5 * questions @ answers.T, torch.arange(8)).backward()
    opt.zero_grad()
    for chunk, slope in zip(texts.split(4), cached.grad.split(4)):
        encoder(chunk).backward(slope)
    opt.step()
