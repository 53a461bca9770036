"""An error about requires_grad went away after wrapping the loss in a Variable, as an answer online said; now nothing is learned."""
# expect: graph-detached

# %% setup
from torch.autograd import Variable

hours = torch.rand(30, 2) * 2
passed = (hours.sum(1, keepdim=True) > 2).float()
model = nn.Sequential(nn.Linear(2, 1), nn.Sigmoid())
criterion = nn.BCELoss()
# %% check
optimizer = torch.optim.SGD(model.parameters(), lr=0.5)
for epoch in range(15):
    inputs, targets = Variable(hours), Variable(passed)
    loss = criterion(model(inputs), targets)
    loss = Variable(loss, requires_grad=True)  # <- cause
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    print("epoch {}, loss {:.4f}".format(epoch, loss.item()))
# %% fixed check
optimizer = torch.optim.SGD(model.parameters(), lr=0.5)
for epoch in range(15):
    inputs, targets = Variable(hours), Variable(passed)
    loss = criterion(model(inputs), targets)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    print("epoch {}, loss {:.4f}".format(epoch, loss.item()))
# %% proof
model[0].weight.grad is None
