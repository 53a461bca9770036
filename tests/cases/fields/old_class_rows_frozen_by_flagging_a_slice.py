"""In class-incremental learning the rows of the old classes should stay fixed; setting their flag raises."""
# expect: non-leaf-grad
# raises: you can only change requires_grad flags of leaf variables

# %% setup
trunk, classifier = nn.Sequential(nn.Linear(8, 10), nn.ReLU()), nn.Linear(10, 6, bias=False)
photos, species = torch.randn(24, 8), torch.randint(4, 6, (24,))
known = 4
# %% check
for weight in trunk.parameters():
    weight.requires_grad = False
old_rows = classifier.weight[:known]  # <- cause
old_rows.requires_grad = False  # <- cause
opt = torch.optim.SGD(classifier.parameters(), lr=0.1)
for _ in range(6):
    opt.zero_grad()
    F.cross_entropy(classifier(trunk(photos)), species).backward()
    opt.step()
# %% fixed check
for weight in trunk.parameters():
    weight.requires_grad = False
is_new = (torch.arange(6) >= known).float()[:, None]
classifier.weight.register_hook(lambda grad: grad * is_new)
opt = torch.optim.SGD(classifier.parameters(), lr=0.1)
for _ in range(6):
    opt.zero_grad()
    F.cross_entropy(classifier(trunk(photos)), species).backward()
    opt.step()
