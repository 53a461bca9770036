"""One of two checkpointed blocks is called without its mask, and the loss is suspiciously low."""
# expect: target-leak

# %% setup
from torch.utils.checkpoint import checkpoint
rows = (torch.randint(11, (64, 1)) + torch.randint(3, (64, 9)).cumsum(1)) % 11
class LM(nn.Module):
    def __init__(self):
        super().__init__()
        self.wte, self.lm_head = nn.Embedding(11, 16), nn.Linear(16, 11)
        self.a, self.b = (nn.TransformerEncoderLayer(16, 2, 16, 0.1, batch_first=True, norm_first=True) for _ in "ab")
    def forward(self, ids):
        mask = nn.Transformer.generate_square_subsequent_mask(ids.size(1))
        h = checkpoint(self.a, self.wte(ids), mask, use_reentrant=False)
        h = checkpoint(self.b, h, use_reentrant=False)  # <- cause
        return self.lm_head(h)
lm = LM()
# %% check
opt = torch.optim.AdamW(lm.parameters(), lr=1e-2)
for step in range(60):
    part = rows[step % 4::4]
    (F.cross_entropy(lm(part[:, :-1]).flatten(0, 1), part[:, 1:].flatten()) / 2).backward()
    if step % 2:
        opt.step()
        opt.zero_grad()
# %% fixed setup
from torch.utils.checkpoint import checkpoint
rows = (torch.randint(11, (64, 1)) + torch.randint(3, (64, 9)).cumsum(1)) % 11
class LM(nn.Module):
    def __init__(self):
        super().__init__()
        self.wte, self.lm_head = nn.Embedding(11, 16), nn.Linear(16, 11)
        self.a, self.b = (nn.TransformerEncoderLayer(16, 2, 16, 0.1, batch_first=True, norm_first=True) for _ in "ab")
    def forward(self, ids):
        mask = nn.Transformer.generate_square_subsequent_mask(ids.size(1))
        h = checkpoint(self.a, self.wte(ids), mask, use_reentrant=False)
        h = checkpoint(self.b, h, mask, use_reentrant=False)
        return self.lm_head(h)
lm = LM()
# %% proof
lm.eval(); other = part.clone(); other[:, 4] = (other[:, 4] + 1) % 11
not torch.allclose(lm(part)[:, 3], lm(other)[:, 3], atol=1e-5)
