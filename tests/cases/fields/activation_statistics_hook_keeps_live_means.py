"""Hooks collect each layer's mean and spread for a plot; with them attached, memory climbs at every batch."""
# expect: graph-kept-alive
# verdict: not-learning

# %% setup
from collections import defaultdict

net = nn.Sequential(nn.Linear(8, 24), nn.ReLU(), nn.Linear(24, 24), nn.ReLU(), nn.Linear(24, 3))
batches = [(torch.randn(16, 8), torch.randint(3, (16,))) for _ in range(30)]
# %% check
stats, curve = defaultdict(list), []

def watch(name):
    def hook(module, inputs, output):
        stats[name].append((output.mean(), output.std()))  # <- cause
    return hook

for index in (1, 3):
    net[index].register_forward_hook(watch(f"relu{index}"))
opt = torch.optim.SGD(net.parameters(), lr=0.05)
for x, y in batches:
    loss = F.cross_entropy(net(x), y)
    opt.zero_grad()
    loss.backward()
    opt.step()
    curve.append(loss.detach())
# %% fixed check
stats, curve = defaultdict(list), []

def watch(name):
    def hook(module, inputs, output):
        stats[name].append((output.mean().item(), output.std().item()))
    return hook

for index in (1, 3):
    net[index].register_forward_hook(watch(f"relu{index}"))
opt = torch.optim.SGD(net.parameters(), lr=0.05)
for x, y in batches:
    loss = F.cross_entropy(net(x), y)
    opt.zero_grad()
    loss.backward()
    opt.step()
    curve.append(loss.detach())
# %% proof
all(getattr(mean, "grad_fn", None) is not None for mean, _ in stats["relu1"])
