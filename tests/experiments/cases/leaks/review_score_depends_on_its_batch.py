"""The same review gets another score in a batch with longer reviews."""
# expect: wrong-mask

# %% setup
def reviews(n):
    y = torch.randint(2, (n,))
    texts = [1 + 8 * label + torch.randint(8, (int(torch.randint(3, 10, ())),)) for label in y]
    return nn.utils.rnn.pad_sequence(texts, batch_first=True), y
embed, layer, head = nn.Embedding(17, 16), nn.TransformerEncoderLayer(16, 2, 16, 0.0, batch_first=True), nn.Linear(16, 2)
def score(x):
    return head(layer(embed(x))[:, 0])  # <- cause
# %% check
opt = torch.optim.Adam(nn.ModuleList([embed, layer, head]).parameters(), lr=0.01)
for step in range(30):
    x, y = reviews(12)
    loss = F.cross_entropy(score(x), y)
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% fixed setup
def reviews(n):
    y = torch.randint(2, (n,))
    texts = [1 + 8 * label + torch.randint(8, (int(torch.randint(3, 10, ())),)) for label in y]
    return nn.utils.rnn.pad_sequence(texts, batch_first=True), y
embed, layer, head = nn.Embedding(17, 16), nn.TransformerEncoderLayer(16, 2, 16, 0.0, batch_first=True), nn.Linear(16, 2)
def score(x):
    return head(layer(embed(x), src_key_padding_mask=x == 0)[:, 0])
# %% proof
not torch.allclose(score(x), score(F.pad(x, (0, 9))), atol=1e-4)
