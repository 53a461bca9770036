import copy

import torch
from huggingface_hub import hf_hub_download
from resnet import ResNet18
from safetensors.torch import load_file
from torch.nn import functional

torch.manual_seed(0)
stamps = functional.interpolate(torch.rand(4, 3, 4, 4), size=32)
labels = torch.randint(4, (384,))
pixels = (stamps[labels] + 0.4 * torch.randn(384, 3, 32, 32)).clamp(0, 1)
normalised = (pixels - 0.45) / 0.225
checkpoint = load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))
del checkpoint["fc.weight"], checkpoint["fc.bias"]
model = ResNet18(4)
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
again = ResNet18(4).eval()
again.load_state_dict(torch.load("saved.pt"))
with torch.no_grad():
    print(f"reloaded {functional.cross_entropy(again(normalised[320:]), labels[320:]):.3g}")
