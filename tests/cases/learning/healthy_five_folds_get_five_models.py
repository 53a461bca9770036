"""Cross-validation builds a model and an optimizer for each fold."""
# expect: none

# %% setup
y = torch.arange(192) % 4
X = torch.randn(4, 8)[y] + 0.5 * torch.randn(192, 8)
# %% check
for fold in torch.randperm(192).chunk(5):
    net = nn.Sequential(nn.Linear(8, 24), nn.ReLU(), nn.Linear(24, 4))
    opt = torch.optim.Adam(net.parameters(), lr=0.01)
    for step in range(4):
        loss = F.cross_entropy(net(X[fold]), y[fold])
        opt.zero_grad()
        loss.backward()
        opt.step()
