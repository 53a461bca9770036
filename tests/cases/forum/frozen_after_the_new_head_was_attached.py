"""Transfer learning: I replace the last layer and freeze the rest."""
# expect: nothing-requires-grad
# raises: does not require grad

# %% setup
from collections import OrderedDict
model = nn.Sequential(OrderedDict(body=nn.Linear(12, 24), act=nn.ReLU(), fc=nn.Linear(24, 100)))
x = torch.randn(48, 12)
y = (x[:, 0] > 0).long()
# %% setup
model.fc = nn.Linear(24, 2)
for param in model.parameters():
    param.requires_grad = False  # <- cause
optimizer = torch.optim.SGD(model.fc.parameters(), lr=0.1, momentum=0.9)
# %% check
for epoch in range(20):
    optimizer.zero_grad()
    loss = F.cross_entropy(model(x), y)
    loss.backward()
    optimizer.step()
# %% fixed setup
from collections import OrderedDict
model = nn.Sequential(OrderedDict(body=nn.Linear(12, 24), act=nn.ReLU(), fc=nn.Linear(24, 100)))
x = torch.randn(48, 12)
y = (x[:, 0] > 0).long()
# %% fixed setup
for param in model.parameters():
    param.requires_grad = False
model.fc = nn.Linear(24, 2)
optimizer = torch.optim.SGD(model.fc.parameters(), lr=0.1, momentum=0.9)
