"""A small GPT written along with a video has fewer parameters than the video's, and its attention stays random."""
# expect: not-in-optimizer

# %% setup
class Head(nn.Module):
    def __init__(self, width, size):
        super().__init__()
        self.qkv = nn.Linear(width, 3 * size, bias=False)

    def forward(self, x):
        return F.scaled_dot_product_attention(*self.qkv(x).chunk(3, -1), is_causal=True)

class MiniGPT(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(12, 8)
        self.heads = [Head(8, 4) for _ in range(2)]
        self.lm_head = nn.Linear(8, 12)

    def forward(self, idx):
        x = self.embed(idx)
        return self.lm_head(x + torch.cat([h(x) for h in self.heads], -1))

gpt, data = MiniGPT(), torch.randint(12, (8, 9))
first = gpt.heads[0].qkv.weight.detach().clone()
# %% fixed setup
class Head(nn.Module):
    def __init__(self, width, size):
        super().__init__()
        self.qkv = nn.Linear(width, 3 * size, bias=False)

    def forward(self, x):
        return F.scaled_dot_product_attention(*self.qkv(x).chunk(3, -1), is_causal=True)

class MiniGPT(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(12, 8)
        self.heads = nn.ModuleList(Head(8, 4) for _ in range(2))
        self.lm_head = nn.Linear(8, 12)

    def forward(self, idx):
        x = self.embed(idx)
        return self.lm_head(x + torch.cat([h(x) for h in self.heads], -1))

gpt, data = MiniGPT(), torch.randint(12, (8, 9))
first = gpt.heads[0].qkv.weight.detach().clone()
# %% check
optimizer = torch.optim.AdamW(gpt.parameters(), lr=0.01)
for it in range(8):
    loss = F.cross_entropy(gpt(data[:, :-1]).flatten(0, 1), data[:, 1:].flatten())
    optimizer.zero_grad(set_to_none=True)
    loss.backward()
    optimizer.step()
print(loss.item())
# %% proof
torch.equal(first, gpt.heads[0].qkv.weight)
