"""Gradient norms were logged per layer without trouble until one layer was pruned; now its grad is None."""
# expect: non-leaf-grad
# raises: 'NoneType' object has no attribute 'norm'

# %% setup
from torch.nn.utils import prune

net = nn.Sequential(nn.Linear(6, 14), nn.ReLU(), nn.Linear(14, 3))
vibration, fault = torch.randn(32, 6), torch.randint(3, (32,))
# %% setup
prune.l1_unstructured(net[0], "weight", amount=0.4)  # <- cause
# %% check
opt = torch.optim.SGD(net.parameters(), lr=0.1)
for step in range(4):
    opt.zero_grad()
    F.cross_entropy(net(vibration), fault).backward()
    for layer in (net[2], net[0]):
        zeros = (layer.weight == 0).float().mean().item()
        print(step, zeros, layer.weight.grad.norm().item())  # <- cause
    opt.step()
# %% fixed check
opt = torch.optim.SGD(net.parameters(), lr=0.1)
for step in range(4):
    opt.zero_grad()
    F.cross_entropy(net(vibration), fault).backward()
    for layer in (net[2], net[0]):
        zeros = (layer.weight == 0).float().mean().item()
        print(step, zeros, getattr(layer, "weight_orig", layer.weight).grad.norm().item())
    opt.step()
