"""A ten-layer keyword spotter initialised with a standard deviation of 0.01 stays at chance."""
# expect: vanishing-gradient

# %% setup
def init(module):
    if isinstance(module, nn.Conv1d):
        nn.init.normal_(module.weight, std=0.01)
        nn.init.constant_(module.bias, 0.05)

blocks = [m for _ in range(10) for m in (nn.Conv1d(8, 8, 3, padding=1), nn.LeakyReLU(0.1))]
spotter = nn.Sequential(*blocks, nn.AdaptiveAvgPool1d(1), nn.Flatten(), nn.Linear(8, 3)).apply(init)
word = torch.arange(24) % 3
mels = torch.randn(24, 8, 12) + F.one_hot(word, 8)[:, :, None]
# %% fixed setup
def init(module):
    if isinstance(module, nn.Conv1d):
        nn.init.kaiming_normal_(module.weight)
        nn.init.constant_(module.bias, 0.05)

blocks = [m for _ in range(10) for m in (nn.Conv1d(8, 8, 3, padding=1), nn.LeakyReLU(0.1))]
spotter = nn.Sequential(*blocks, nn.AdaptiveAvgPool1d(1), nn.Flatten(), nn.Linear(8, 3)).apply(init)
word = torch.arange(24) % 3
mels = torch.randn(24, 8, 12) + F.one_hot(word, 8)[:, :, None]
# %% check
opt = torch.optim.SGD(spotter.parameters(), lr=0.02, momentum=0.9)
for epoch in range(10):
    opt.zero_grad()
    loss = F.cross_entropy(spotter(mels), word)
    loss.backward()
    opt.step()
print(loss.item())
# %% proof
spotter[0].weight.grad.norm() < 1e-8 * spotter[-1].weight.grad.norm()
