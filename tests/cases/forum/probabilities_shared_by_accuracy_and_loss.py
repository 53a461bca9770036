"""A small CNN gets accurate, but its loss will not go below 0.74."""
# expect: activation-before-loss

# %% setup
labels = torch.arange(64) % 4
images = torch.randn(4, 1, 6, 6)[labels] + 0.5 * torch.randn(64, 1, 6, 6)
cnn = nn.Sequential(nn.Conv2d(1, 4, 3), nn.ReLU(), nn.Flatten(), nn.Linear(64, 4))
def training_step(x, y):
    logits = cnn(x)
    probs = torch.softmax(logits, dim=1)  # <- cause
    acc = (probs.argmax(1) == y).float().mean().item()
    return F.cross_entropy(probs, y), acc  # <- cause
# %% check
opt = torch.optim.Adam(cnn.parameters(), lr=0.01)
for epoch in range(30):
    loss, acc = training_step(images, labels)
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% fixed setup
labels = torch.arange(64) % 4
images = torch.randn(4, 1, 6, 6)[labels] + 0.5 * torch.randn(64, 1, 6, 6)
cnn = nn.Sequential(nn.Conv2d(1, 4, 3), nn.ReLU(), nn.Flatten(), nn.Linear(64, 4))
def training_step(x, y):
    logits = cnn(x)
    probs = torch.softmax(logits, dim=1)
    acc = (probs.argmax(1) == y).float().mean().item()
    return F.cross_entropy(logits, y), acc
# %% proof
loss.item() > 0.7
