"""A tagger of tickets changes its mind when the tickets are padded further."""
# expect: wrong-mask

# %% setup
def tickets(n):
    y = torch.randint(3, (n,))
    x = 6 * y[:, None] + torch.randint(6, (n, 11))
    return x.masked_fill(torch.arange(11) >= torch.randint(3, 12, (n, 1)), 18), y
embed, weigh, head = nn.Embedding(19, 12), nn.Linear(12, 1, bias=False), nn.Linear(12, 3)
def tag(x):
    e = embed(x)
    weights = weigh(e).squeeze(-1).masked_fill(x == 0, -1e9).softmax(1)  # <- cause
    return head((weights[..., None] * e).sum(1))
# %% check
opt = torch.optim.Adam(nn.ModuleList([embed, weigh, head]).parameters(), lr=0.03)
for step in range(30):
    x, y = tickets(16)
    loss = F.cross_entropy(tag(x), y)
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% fixed setup
def tickets(n):
    y = torch.randint(3, (n,))
    x = 6 * y[:, None] + torch.randint(6, (n, 11))
    return x.masked_fill(torch.arange(11) >= torch.randint(3, 12, (n, 1)), 18), y
embed, weigh, head = nn.Embedding(19, 12), nn.Linear(12, 1, bias=False), nn.Linear(12, 3)
def tag(x):
    e = embed(x)
    weights = weigh(e).squeeze(-1).masked_fill(x == 18, -1e9).softmax(1)
    return head((weights[..., None] * e).sum(1))
# %% proof
not torch.allclose(tag(x), tag(F.pad(x, (0, 9), value=18)), atol=1e-4)
