"""I copied the feature normalisation from an inference snippet into my training code."""
# expect: saved-tensor-modified
# raises: modified by an inplace operation

# %% setup
tower = nn.Linear(10, 6)
prototypes = F.normalize(torch.randn(4, 6), dim=1)
x = torch.randn(40, 10)
y = x[:, :4].argmax(1)
def encode(batch):
    feats = tower(batch)
    feats /= feats.norm(dim=-1, keepdim=True)  # <- cause
    return feats
# %% check
opt = torch.optim.Adam(tower.parameters(), lr=0.02)
for step in range(20):
    loss = F.cross_entropy(5 * encode(x) @ prototypes.T, y)
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% fixed setup
tower = nn.Linear(10, 6)
prototypes = F.normalize(torch.randn(4, 6), dim=1)
x = torch.randn(40, 10)
y = x[:, :4].argmax(1)
def encode(batch):
    feats = tower(batch)
    feats = feats / feats.norm(dim=-1, keepdim=True)
    return feats
