"""A language model's loss comes down to that of the letter frequencies, and stays there."""
# expect: learning-rate-too-high

# %% setup
hparams = dict(width=32, lr=0.3, steps=80)  # <- cause
def lines(n):
    return (torch.randint(16, (n, 1)) + torch.randint(1, 3, (n, 9)).cumsum(1)) % 16
embed, out = nn.Embedding(16, 32), nn.Linear(32, 16)
body = nn.TransformerEncoder(nn.TransformerEncoderLayer(32, 4, 64, batch_first=True), 3)
def loss_on(x):
    h = body(embed(x[:, :-1]), nn.Transformer.generate_square_subsequent_mask(8))
    return F.cross_entropy(out(h).flatten(0, 1), x[:, 1:].flatten())
# %% check
model = nn.ModuleList([embed, body, out])
opt = torch.optim.AdamW(model.parameters(), lr=hparams["lr"])  # <- cause
for step in range(hparams["steps"]):
    opt.zero_grad()
    loss_on(lines(16)).backward()
    nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    opt.step()
# %% fixed setup
hparams = dict(width=32, lr=3e-3, steps=80)
def lines(n):
    return (torch.randint(16, (n, 1)) + torch.randint(1, 3, (n, 9)).cumsum(1)) % 16
embed, out = nn.Embedding(16, 32), nn.Linear(32, 16)
body = nn.TransformerEncoder(nn.TransformerEncoderLayer(32, 4, 64, batch_first=True), 3)
def loss_on(x):
    h = body(embed(x[:, :-1]), nn.Transformer.generate_square_subsequent_mask(8))
    return F.cross_entropy(out(h).flatten(0, 1), x[:, 1:].flatten())
# %% proof
not loss_on(lines(200)) < 1.6
