"""I adapted the CIFAR tutorial to larger images; now the batch sizes disagree."""
# expect: shape-mismatch
# raises: to match target batch_size

# %% setup
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.pool = nn.Conv2d(3, 4, 3, padding=1), nn.MaxPool2d(2)
        self.fc = nn.Linear(4 * 4 * 4, 3)
    def forward(self, x):
        x = self.pool(F.relu(self.conv(x)))
        x = x.view(-1, 4 * 4 * 4)  # <- cause
        return self.fc(x)
net = Net()
inputs, labels = torch.randn(12, 3, 16, 16), torch.arange(12) % 3
# %% check
optimizer = torch.optim.SGD(net.parameters(), lr=0.005, momentum=0.9)
for epoch in range(12):
    optimizer.zero_grad()
    loss = F.cross_entropy(net(inputs), labels)
    loss.backward()
    optimizer.step()
# %% fixed setup
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.pool = nn.Conv2d(3, 4, 3, padding=1), nn.MaxPool2d(2)
        self.fc = nn.Linear(4 * 8 * 8, 3)
    def forward(self, x):
        x = self.pool(F.relu(self.conv(x)))
        x = x.view(-1, 4 * 8 * 8)
        return self.fc(x)
net = Net()
inputs, labels = torch.randn(12, 3, 16, 16), torch.arange(12) % 3
