import copy

import timm
import torch
from torch.nn import functional

torch.manual_seed(0)
stamps = functional.interpolate(torch.rand(4, 3, 4, 4), size=32)
labels = torch.randint(4, (384,))
pixels = (stamps[labels] + 0.4 * torch.randn(384, 3, 32, 32)).clamp(0, 1)
normalised = (pixels - 0.45) / 0.225
checkpoint = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=0).state_dict()
model = timm.create_model("resnet18", num_classes=4)
model.load_state_dict(checkpoint, strict=False)
optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3)
lowest = float("inf")
for _ in range(3):
    model.train()
    for rows in torch.randperm(320).split(32):
        optimizer.zero_grad()
        functional.cross_entropy(model(normalised[rows]), labels[rows]).backward()
        optimizer.step()
    model.eval()
    with torch.no_grad():
        loss = functional.cross_entropy(model(normalised[320:]), labels[320:])
    if loss < lowest:
        lowest, best = loss, copy.deepcopy(model.state_dict())
torch.save(best, "saved.pt")
again = timm.create_model("resnet18", num_classes=4).eval()
again.load_state_dict(torch.load("saved.pt"))
with torch.no_grad():
    print(f"reloaded {functional.cross_entropy(again(normalised[320:]), labels[320:]):.3g}")
