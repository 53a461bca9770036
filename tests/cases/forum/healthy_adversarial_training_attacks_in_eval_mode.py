"""PGD climbs the loss in eval mode, then the model trains in train mode."""
# expect: none

# %% setup
X = torch.randn(64, 6)
y = (X[:, 0] > 0).long()
model = nn.Sequential(nn.Linear(6, 16), nn.ReLU(), nn.Dropout(0.1), nn.Linear(16, 2))
def pgd(x, y, eps=0.1):
    model.eval()
    delta = torch.zeros_like(x, requires_grad=True)
    for _ in range(3):
        g, = torch.autograd.grad(F.cross_entropy(model(x + delta), y), delta)
        delta.data = (delta.data + 0.04 * g.sign()).clamp(-eps, eps)
    model.train()
    return x + delta.detach()
# %% check
opt = torch.optim.Adam(model.parameters(), lr=0.02)
for epoch in range(25):
    loss = F.cross_entropy(model(pgd(X, y)), y)
    opt.zero_grad()
    loss.backward()
    opt.step()
print(loss.item())
