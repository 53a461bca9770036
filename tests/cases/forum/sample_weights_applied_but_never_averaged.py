"""I weight each sample's loss, and backward complains."""
# expect: non-scalar-backward
# raises: scalar outputs

# %% setup
X = torch.randn(50, 5)
y = (X[:, 0] > 0.6).long()
weights = 1 + 2 * y.float()
clf = nn.Linear(5, 2)
criterion = nn.CrossEntropyLoss(reduction="none")  # <- cause
opt = torch.optim.SGD(clf.parameters(), lr=0.2)
# %% check
for epoch in range(20):
    opt.zero_grad()
    loss = criterion(clf(X), y) * weights  # <- cause
    loss.backward()  # <- cause
    opt.step()
# %% fixed check
for epoch in range(20):
    opt.zero_grad()
    loss = (criterion(clf(X), y) * weights).mean()
    loss.backward()
    opt.step()
