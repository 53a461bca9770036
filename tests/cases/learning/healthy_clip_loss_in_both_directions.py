"""A contrastive loss normalises its similarity matrix along both axes."""
# expect: none

# %% setup
a = torch.randn(16, 6)
left, right = nn.Linear(6, 16), nn.Linear(6, 16)
# %% check
opt = torch.optim.Adam([*left.parameters(), *right.parameters()], lr=0.02)
for step in range(25):
    similarity = F.normalize(left(a), dim=1) @ F.normalize(right(a.flip(1)), dim=1).T * 5
    labels = torch.arange(16)
    loss = F.nll_loss(similarity.log_softmax(0), labels) + F.cross_entropy(similarity, labels)
    opt.zero_grad()
    loss.backward()
    opt.step()
