"""The start and the end of a span are classes along time."""
# expect: none

# %% setup
X = torch.randn(32, 9, 4)
span = torch.stack([X[..., 0].argmax(1), X[..., 1].argmax(1)], dim=1)
net = nn.Linear(4, 2, bias=False)
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for step in range(25):
    loss = F.cross_entropy(net(X), span)
    opt.zero_grad()
    loss.backward()
    opt.step()
