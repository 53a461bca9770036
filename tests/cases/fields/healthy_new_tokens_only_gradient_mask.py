"""Only two added rows of a vocabulary are trained: a hook zeroes every other row's gradient and the encoder is frozen."""
# expect: none

# %% setup
table = nn.Embedding(22, 8)
encoder = nn.TransformerEncoderLayer(8, 2, 16, dropout=0.0, batch_first=True).requires_grad_(False)
new_rows = (torch.arange(22) >= 20).float()[:, None]
table.weight.register_hook(lambda grad: grad * new_rows)
ids, wanted = torch.randint(20, (6, 5)), torch.randn(6, 8)
ids[:, 1] = 20 + torch.arange(6) % 2
# %% check
opt = torch.optim.Adam(table.parameters(), lr=0.05)
for step in range(8):
    loss = 1 - F.cosine_similarity(encoder(table(ids)).mean(1), wanted).mean()
    opt.zero_grad()
    loss.backward()
    opt.step()
print(loss.item())
