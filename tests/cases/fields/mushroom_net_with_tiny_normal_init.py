"""A nine-layer mushroom classifier stays at a loss of 0.693."""
# expect: vanishing-gradient

# %% setup
layers = []
for i in range(9):
    layer = nn.Linear(16, 16 if i < 8 else 2)
    nn.init.normal_(layer.weight, std=0.03)
    layers += [layer, nn.Sigmoid()]
net, caps = nn.Sequential(*layers[:-1]), torch.randn(64, 16)
# %% fixed setup
layers = []
for i in range(9):
    layer = nn.Linear(16, 16 if i < 8 else 2)
    nn.init.orthogonal_(layer.weight)
    layers += [layer, nn.Tanh()]
net, caps = nn.Sequential(*layers[:-1]), torch.randn(64, 16)
# %% check
opt = torch.optim.SGD(net.parameters(), lr=0.05)
for epoch in range(10):
    opt.zero_grad()
    F.cross_entropy(net(caps), (caps[:, 0] > 0).long()).backward()
    opt.step()
# %% proof
net[0].weight.grad.norm() < 1e-9
