"""The scores are flattened time first, and the tags batch first."""
# expect: samples-mixed

# %% setup
words = torch.randint(0, 20, (16, 9))
tags = words % 4
emb, rnn, head = nn.Embedding(20, 10), nn.GRU(10, 12), nn.Linear(12, 4)
# %% check
opt = torch.optim.Adam([*emb.parameters(), *rnn.parameters(), *head.parameters()], lr=0.03)
for epoch in range(15):
    scores = head(rnn(emb(words.t()))[0])
    loss = F.cross_entropy(scores.view(-1, 4), tags.view(-1))  # <- cause
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% fixed check
opt = torch.optim.Adam([*emb.parameters(), *rnn.parameters(), *head.parameters()], lr=0.03)
for epoch in range(15):
    scores = head(rnn(emb(words.t()))[0])
    loss = F.cross_entropy(scores.view(-1, 4), tags.t().reshape(-1))
    opt.zero_grad()
    loss.backward()
    opt.step()
