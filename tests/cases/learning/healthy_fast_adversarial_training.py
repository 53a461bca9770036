"""Each batch gets a fresh perturbation, which takes one step up the loss in eval mode."""
# expect: none

# %% setup
y = torch.arange(192) % 4
X = torch.randn(4, 8)[y] + 0.5 * torch.randn(192, 8)
from torch.utils.data import DataLoader, TensorDataset
loader = DataLoader(TensorDataset(X, y), batch_size=32, shuffle=True)
net = nn.Sequential(nn.Linear(8, 24), nn.BatchNorm1d(24), nn.ReLU(), nn.Linear(24, 4))
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for epoch in range(4):
    for xb, yb in loader:
        net.eval()
        delta = torch.empty_like(xb).uniform_(-0.1, 0.1).requires_grad_()
        F.cross_entropy(net(xb + delta), yb).backward()
        delta.data += 0.1 * delta.grad.sign()
        net.train()
        loss = F.cross_entropy(net(xb + delta.detach()), yb)
        opt.zero_grad()
        loss.backward()
        opt.step()
