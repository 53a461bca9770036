"""My residual block raises in backward, about ReluBackward0."""
# expect: saved-tensor-modified
# raises: modified by an inplace operation

# %% setup
class Block(nn.Module):
    def __init__(self, c):
        super().__init__()
        self.conv1, self.conv2 = nn.Conv2d(c, c, 3, padding=1), nn.Conv2d(c, c, 3, padding=1)
    def forward(self, x):
        out = F.relu(self.conv2(F.relu(self.conv1(x))))
        out += x  # <- cause
        return out
net = nn.Sequential(nn.Conv2d(1, 4, 3), Block(4), nn.Flatten(), nn.Linear(64, 3))
images, labels = torch.randn(16, 1, 6, 6), torch.randint(3, (16,))
# %% check
opt = torch.optim.SGD(net.parameters(), lr=0.05)
for _ in range(10):
    opt.zero_grad()
    F.cross_entropy(net(images), labels).backward()
    opt.step()
# %% fixed setup
class Block(nn.Module):
    def __init__(self, c):
        super().__init__()
        self.conv1, self.conv2 = nn.Conv2d(c, c, 3, padding=1), nn.Conv2d(c, c, 3, padding=1)
    def forward(self, x):
        out = F.relu(self.conv2(F.relu(self.conv1(x))))
        out = out + x
        return out
net = nn.Sequential(nn.Conv2d(1, 4, 3), Block(4), nn.Flatten(), nn.Linear(64, 3))
images, labels = torch.randn(16, 1, 6, 6), torch.randint(3, (16,))
