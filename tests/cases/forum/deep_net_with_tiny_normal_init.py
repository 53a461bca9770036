"""My ten-layer net with the usual small random weights stays at chance."""
# expect: vanishing-gradient

# %% setup
layers = []
for i in range(10):
    layers += [nn.Linear(16, 16), nn.Tanh()]
net = nn.Sequential(*layers, nn.Linear(16, 2))
for m in net:
    if isinstance(m, nn.Linear):
        nn.init.normal_(m.weight, std=0.01)
        nn.init.zeros_(m.bias)
x = torch.randn(96, 16)
y = (x[:, 0] > 0).long()
# %% check
opt = torch.optim.SGD(net.parameters(), lr=0.05)
for epoch in range(40):
    opt.zero_grad()
    loss = F.cross_entropy(net(x), y)
    loss.backward()
    opt.step()
# %% fixed setup
layers = []
for i in range(10):
    layers += [nn.Linear(16, 16), nn.Tanh()]
net = nn.Sequential(*layers, nn.Linear(16, 2))
for m in net:
    if isinstance(m, nn.Linear):
        nn.init.orthogonal_(m.weight)
        nn.init.zeros_(m.bias)
x = torch.randn(96, 16)
y = (x[:, 0] > 0).long()
# %% proof
loss.item() > 0.6
