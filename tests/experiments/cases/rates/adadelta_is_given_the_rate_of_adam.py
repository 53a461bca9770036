"""After a change of optimizer, nothing is learned any more."""
# expect: learning-rate-too-low

# %% setup
animal = torch.arange(240) % 3
traits = torch.randn(3, 8)[animal] + 0.6 * torch.randn(240, 8)
# %% check
clf = nn.Sequential(nn.Linear(8, 20), nn.ReLU(), nn.Dropout(0.2), nn.Linear(20, 3), nn.LogSoftmax(1))
optimizer = torch.optim.Adadelta(clf.parameters(), lr=0.001)  # <- cause
for epoch in range(15):
    for pick in torch.randperm(240).split(30):
        optimizer.zero_grad()
        F.nll_loss(clf(traits[pick]), animal[pick]).backward()
        optimizer.step()
# %% fixed check
clf = nn.Sequential(nn.Linear(8, 20), nn.ReLU(), nn.Dropout(0.2), nn.Linear(20, 3), nn.LogSoftmax(1))
optimizer = torch.optim.Adadelta(clf.parameters(), lr=1.0)
for epoch in range(15):
    for pick in torch.randperm(240).split(30):
        optimizer.zero_grad()
        F.nll_loss(clf(traits[pick]), animal[pick]).backward()
        optimizer.step()
# %% proof
not F.nll_loss(clf.eval()(traits), animal) < 0.5
