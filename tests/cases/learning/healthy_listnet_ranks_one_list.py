"""The softmax of a ranking loss runs over the documents of one query."""
# expect: none

# %% setup
X = torch.randn(160, 5)
y = X @ torch.tensor([1.0, -2, 0.5, 0, 1]) + 0.1 * torch.randn(160)
net = nn.Linear(5, 1, bias=False)
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for step in range(25):
    loss = -(y[:, None].softmax(0) * net(X).log_softmax(0)).sum()
    opt.zero_grad()
    loss.backward()
    opt.step()
