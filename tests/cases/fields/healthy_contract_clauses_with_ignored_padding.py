"""A transformer tagger masks its padding in both attention and loss."""
# expect: none

# %% setup
embed, out = nn.Embedding(15, 8, padding_idx=0), nn.Linear(8, 3)
layer = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
words = torch.randint(1, 15, (6, 7))
words[::2, 4:] = 0
tags = (words % 3).masked_fill(words == 0, -100)
# %% check
opt = torch.optim.AdamW(nn.ModuleList([embed, layer, out]).parameters(), lr=0.01)
for epoch in range(6):
    opt.zero_grad(set_to_none=True)
    F.cross_entropy(out(layer(embed(words), src_key_padding_mask=words == 0)).mT, tags).backward()
    opt.step()
