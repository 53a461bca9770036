"""Following a transfer-learning tutorial for chest X-rays, the head is replaced and the network frozen; training fails."""
# expect: nothing-requires-grad
# raises: does not require grad

# %% setup
from collections import OrderedDict

model = nn.Sequential(OrderedDict(conv=nn.Conv2d(1, 6, 3), act=nn.ReLU(), pool=nn.AdaptiveAvgPool2d(1), flat=nn.Flatten(), fc=nn.Linear(6, 100)))
xrays, pneumonia = torch.randn(16, 1, 8, 8), torch.arange(16) % 2
# %% setup
model.fc = nn.Linear(model.fc.in_features, 2)
for param in model.parameters():
    param.requires_grad = False  # <- cause
# %% fixed setup
from collections import OrderedDict

model = nn.Sequential(OrderedDict(conv=nn.Conv2d(1, 6, 3), act=nn.ReLU(), pool=nn.AdaptiveAvgPool2d(1), flat=nn.Flatten(), fc=nn.Linear(6, 100)))
xrays, pneumonia = torch.randn(16, 1, 8, 8), torch.arange(16) % 2
# %% fixed setup
for param in model.parameters():
    param.requires_grad = False
model.fc = nn.Linear(model.fc.in_features, 2)
# %% check
optimizer = torch.optim.SGD(model.fc.parameters(), lr=0.05, momentum=0.9)
for phase in ["val", "train", "val", "train"]:
    optimizer.zero_grad()
    with torch.set_grad_enabled(phase == "train"):
        outputs = model(xrays)
        _, preds = torch.max(outputs, 1)
        loss = F.cross_entropy(outputs, pneumonia)
        if phase == "train":
            loss.backward()
            optimizer.step()
    print(phase, loss.item(), (preds == pneumonia).sum().item())
