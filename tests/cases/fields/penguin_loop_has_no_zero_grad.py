"""A first classifier of penguin species has a loss that swings up and down."""
# expect: missing-zero-grad

# %% setup
from torch.utils.data import DataLoader, TensorDataset
bills = torch.randn(48, 4)
loader = DataLoader(TensorDataset(bills, bills[:, :3].argmax(1)), batch_size=12, shuffle=True)
net = nn.Linear(4, 3)
opt = torch.optim.SGD(net.parameters(), lr=0.1)
# %% check
for epoch in range(4):
    for x, y in loader:
        loss = F.cross_entropy(net(x), y)
        loss.backward()
        opt.step()
# %% fixed check
for epoch in range(4):
    for x, y in loader:
        opt.zero_grad()
        loss = F.cross_entropy(net(x), y)
        loss.backward()
        opt.step()
# %% proof
net.bias.grad.sub(torch.autograd.grad(F.cross_entropy(net(x), y), net.bias)[0]).norm() > 0.1
