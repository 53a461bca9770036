"""Causal attention with views, transposes, tied weights and flattened targets."""
# expect: none

# %% setup
class GPT(nn.Module):
    def __init__(self, V=11, C=16):
        super().__init__()
        self.tok, self.pos = nn.Embedding(V, C), nn.Parameter(0.02 * torch.randn(6, C))
        self.qkv, self.proj, self.ln = nn.Linear(C, 3 * C, bias=False), nn.Linear(C, C), nn.LayerNorm(C)
        nn.init.normal_(self.tok.weight, std=0.1)
    def forward(self, idx):
        B, T = idx.shape
        x = self.tok(idx) + self.pos[:T]
        q, k, v = (t.view(B, T, 2, 8).transpose(1, 2) for t in self.qkv(x).split(16, dim=2))
        att = (q @ k.transpose(-2, -1) / 8 ** 0.5).masked_fill(torch.ones(T, T).tril() == 0, float("-inf"))
        x = x + self.proj((att.softmax(-1) @ v).transpose(1, 2).contiguous().view(B, T, 16))
        return self.ln(x) @ self.tok.weight.T
gpt = GPT()
# %% check
opt = torch.optim.AdamW(gpt.parameters(), lr=0.01)
for step in range(40):
    seq = (torch.randint(11, (6, 1)) + torch.arange(7)) % 11
    loss = F.cross_entropy(gpt(seq[:, :-1]).view(-1, 11), seq[:, 1:].reshape(-1))
    opt.zero_grad(set_to_none=True)
    loss.backward()
    opt.step()
print(loss.item())
