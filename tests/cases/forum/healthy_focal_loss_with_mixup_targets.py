"""A sigmoid appears next to a logit loss, only as its weight, and the targets are soft."""
# expect: none

# %% setup
X = torch.randn(120, 6)
y = (X[:, :2] > 0.7).float()
net = nn.Sequential(nn.Linear(6, 16), nn.ReLU(), nn.Linear(16, 2))
def focal(logits, target, gamma=2):
    p = torch.sigmoid(logits)
    ce = F.binary_cross_entropy_with_logits(logits, target, reduction="none")
    return ((p - target).abs() ** gamma * ce).mean()
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.02)
for step in range(50):
    lam, other = torch.distributions.Beta(0.3, 0.3).sample().item(), torch.randperm(120)
    loss = focal(net(lam * X + (1 - lam) * X[other]), lam * y + (1 - lam) * y[other])
    opt.zero_grad()
    loss.backward()
    opt.step()
print(loss.item())
