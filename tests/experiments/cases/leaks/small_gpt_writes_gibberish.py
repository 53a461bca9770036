"""The loss of a small GPT falls far below what the text allows, and its samples are gibberish."""
# expect: target-leak

# %% setup
text = torch.randint(12, (3000,))
def get_batch():
    ix = torch.randint(len(text) - 9, (16,))
    return torch.stack([text[i:i + 8] for i in ix]), torch.stack([text[i + 1:i + 9] for i in ix])
class GPT(nn.Module):
    def __init__(self):
        super().__init__()
        self.tok, self.pos, self.qkv, self.head = nn.Embedding(12, 24), nn.Embedding(8, 24), nn.Linear(24, 72), nn.Linear(24, 12)
        self.register_buffer("tril", torch.tril(torch.ones(8, 8)))
    def forward(self, idx):
        x = self.tok(idx) + self.pos(torch.arange(idx.size(1)))
        q, k, v = self.qkv(x).chunk(3, -1)
        wei = q @ k.transpose(-2, -1) / 24 ** 0.5
        wei.masked_fill(self.tril == 0, float("-inf"))  # <- cause
        wei = F.softmax(wei, dim=-1)  # <- cause
        return self.head(x + wei @ v)
model = GPT()
# %% check
opt = torch.optim.AdamW(model.parameters(), lr=1e-2)
for it in range(40):
    xb, yb = get_batch()
    loss = F.cross_entropy(model(xb).view(-1, 12), yb.view(-1))
    opt.zero_grad(set_to_none=True)
    loss.backward()
    opt.step()
# %% fixed setup
text = torch.randint(12, (3000,))
def get_batch():
    ix = torch.randint(len(text) - 9, (16,))
    return torch.stack([text[i:i + 8] for i in ix]), torch.stack([text[i + 1:i + 9] for i in ix])
class GPT(nn.Module):
    def __init__(self):
        super().__init__()
        self.tok, self.pos, self.qkv, self.head = nn.Embedding(12, 24), nn.Embedding(8, 24), nn.Linear(24, 72), nn.Linear(24, 12)
        self.register_buffer("tril", torch.tril(torch.ones(8, 8)))
    def forward(self, idx):
        x = self.tok(idx) + self.pos(torch.arange(idx.size(1)))
        q, k, v = self.qkv(x).chunk(3, -1)
        wei = q @ k.transpose(-2, -1) / 24 ** 0.5
        wei = wei.masked_fill(self.tril == 0, float("-inf"))
        wei = F.softmax(wei, dim=-1)
        return self.head(x + wei @ v)
model = GPT()
# %% proof
other = xb.clone(); other[:, 4] = (other[:, 4] + 1) % 12
not torch.allclose(model(xb)[:, 3], model(other)[:, 3], atol=1e-5)
