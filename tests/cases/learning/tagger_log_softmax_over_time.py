"""The tutorial's dim=1 was kept when a batch axis was added."""
# expect: wrong-dim

# %% setup
words = torch.randint(0, 20, (32, 9))
tags = words % 4
emb, head = nn.Embedding(20, 10), nn.Linear(10, 4)
# %% check
opt = torch.optim.Adam([*emb.parameters(), *head.parameters()], lr=0.03)
for epoch in range(25):
    log_probs = F.log_softmax(head(emb(words)), dim=1)  # <- cause
    loss = F.nll_loss(log_probs.view(-1, 4), tags.view(-1))
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% fixed check
opt = torch.optim.Adam([*emb.parameters(), *head.parameters()], lr=0.03)
for epoch in range(25):
    log_probs = F.log_softmax(head(emb(words)), dim=2)
    loss = F.nll_loss(log_probs.view(-1, 4), tags.view(-1))
    opt.zero_grad()
    loss.backward()
    opt.step()
