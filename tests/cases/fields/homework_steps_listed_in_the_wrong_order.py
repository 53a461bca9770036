"""An iris classifier calls zero_grad, step and backward in each batch, and its accuracy never changes."""
# expect: step-order

# %% setup
flowers = torch.randn(45, 4)
species = flowers[:, :3].argmax(1)
net = nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 3))
initial = net[0].weight.detach().clone()

def train_batch(x, y, optimizer):
    optimizer.zero_grad()  # <- cause
    loss = F.cross_entropy(net(x), y)
    optimizer.step()  # <- cause
    loss.backward()  # <- cause
    return loss.item()
# %% fixed setup
flowers = torch.randn(45, 4)
species = flowers[:, :3].argmax(1)
net = nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 3))
initial = net[0].weight.detach().clone()

def train_batch(x, y, optimizer):
    optimizer.zero_grad()
    loss = F.cross_entropy(net(x), y)
    loss.backward()
    optimizer.step()
    return loss.item()
# %% check
optimizer = torch.optim.SGD(net.parameters(), lr=0.1)
for epoch in range(4):
    total = sum(train_batch(x, y, optimizer) for x, y in zip(flowers.split(15), species.split(15)))
    print(epoch, total, (net(flowers).argmax(1) == species).sum().item())
# %% proof
torch.equal(initial, net[0].weight)
