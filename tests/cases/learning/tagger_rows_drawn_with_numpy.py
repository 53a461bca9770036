"""Batches of sentences are drawn at random, and the LSTM runs along them."""
# expect: samples-mixed
# needs: indexing

# %% setup
words = torch.randint(0, 12, (96, 6))
tags = words.roll(1, 1) % 3
emb, head = nn.Embedding(12, 8), nn.Linear(10, 3)
lstm = nn.LSTM(8, 10)  # <- cause
# %% fixed setup
words = torch.randint(0, 12, (96, 6))
tags = words.roll(1, 1) % 3
emb, head = nn.Embedding(12, 8), nn.Linear(10, 3)
lstm = nn.LSTM(8, 10, batch_first=True)
# %% check
opt = torch.optim.Adam([*emb.parameters(), *lstm.parameters(), *head.parameters()], lr=0.03)
for epoch in range(4):
    order = torch.randperm(96)
    for start in range(0, 96, 16):
        rows = order[start:start + 16]
        states, _ = lstm(emb(words[rows]))  # <- cause
        loss = F.cross_entropy(head(states).reshape(-1, 3), tags[rows].reshape(-1))
        opt.zero_grad()
        loss.backward()
        opt.step()
