"""Gates fixed at one collect gradients over a few batches to rank attention heads; nothing is meant to train."""
# expect: none

# %% setup
qkv, out = nn.Linear(8, 24).requires_grad_(False), nn.Linear(8, 3).requires_grad_(False)
batches = [(torch.randn(6, 5, 8), torch.randint(3, (6,))) for _ in range(6)]

def classify(x, gates):
    q, k, v = qkv(x).unflatten(-1, (3, 4, 2)).permute(2, 0, 3, 1, 4)
    mixed = F.scaled_dot_product_attention(q, k, v) * gates[:, None, None]
    return out(mixed.transpose(1, 2).flatten(2).mean(1))
# %% check
gates, importance = torch.ones(4, requires_grad=True), torch.zeros(4)
for x, y in batches:
    F.cross_entropy(classify(x, gates), y).backward()
    importance += gates.grad.abs()
    gates.grad = None
print("prune first:", importance.argsort().tolist())
