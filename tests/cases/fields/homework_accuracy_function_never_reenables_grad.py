"""Homework 2: the first epoch trains and prints an accuracy, and the second epoch crashes."""
# expect: grad-mode-off
# raises: does not require grad

# %% setup
digits, labels = torch.randn(60, 16), torch.randint(4, (60,))
model = nn.Sequential(nn.Linear(16, 12), nn.ReLU(), nn.Linear(12, 4))

def get_accuracy(model, x, y):
    model.eval()
    torch.autograd.set_grad_enabled(False)  # <- cause
    predicted = model(x).max(1)[1]
    model.train()
    return 100 * (predicted == y).sum().item() / len(y)
# %% fixed setup
digits, labels = torch.randn(60, 16), torch.randint(4, (60,))
model = nn.Sequential(nn.Linear(16, 12), nn.ReLU(), nn.Linear(12, 4))

def get_accuracy(model, x, y):
    model.eval()
    with torch.no_grad():
        predicted = model(x).max(1)[1]
    model.train()
    return 100 * (predicted == y).sum().item() / len(y)
# %% check
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for epoch in range(3):
    for i in range(0, 40, 10):
        optimizer.zero_grad()
        loss = F.cross_entropy(model(digits[i:i + 10]), labels[i:i + 10])
        loss.backward()
        optimizer.step()
    print("Epoch", epoch + 1, "accuracy", get_accuracy(model, digits[40:], labels[40:]))
