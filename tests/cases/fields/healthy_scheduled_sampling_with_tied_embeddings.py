"""A decoder sometimes feeds back its own argmax token, and its output layer shares the embedding matrix."""
# expect: none

# %% setup
import random

embed, cell, out = nn.Embedding(12, 8), nn.GRUCell(8, 8), nn.Linear(8, 12, bias=False)
out.weight = embed.weight
decoder = nn.ModuleList([embed, cell, out])
lines = torch.randint(12, (6, 7))
# %% check
opt = torch.optim.Adam(decoder.parameters(), lr=0.01)
for epoch in range(5):
    token, h, logits = lines[:, 0], None, torch.zeros(6, 12, 6)
    for t in range(6):
        h = cell(embed(token), h)
        scores = out(h)
        logits[:, :, t] = scores
        token = lines[:, t + 1] if random.random() < 0.5 else scores.argmax(1).detach()
    opt.zero_grad()
    F.cross_entropy(logits, lines[:, 1:]).backward()
    opt.step()
