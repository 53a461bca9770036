"""Since activation logging was added, only the last layer of a weld inspector changes."""
# expect: graph-detached

# %% setup
seen = {}

def watch(name):
    return lambda module, args, out: seen.setdefault(name, []).append(out.detach()) or seen[name][-1]  # <- cause

net = nn.Sequential(nn.Conv1d(1, 4, 3), nn.ReLU(), nn.Flatten(), nn.Linear(40, 2))
net[1].register_forward_hook(watch("relu"))
# %% setup
traces, faulty = torch.randn(24, 1, 12), torch.arange(24) % 2
opt = torch.optim.Adam(net.parameters(), lr=0.01)
# %% fixed setup
seen = {}

def watch(name):
    return lambda module, args, out: seen.setdefault(name, []).append(out.detach())

net = nn.Sequential(nn.Conv1d(1, 4, 3), nn.ReLU(), nn.Flatten(), nn.Linear(40, 2))
net[1].register_forward_hook(watch("relu"))
# %% fixed setup
traces, faulty = torch.randn(24, 1, 12), torch.arange(24) % 2
opt = torch.optim.Adam(net.parameters(), lr=0.01)
# %% check
for epoch in range(8):
    opt.zero_grad()
    logits = net(traces)
    F.cross_entropy(logits, faulty).backward()
    opt.step()
    confidence = logits.detach().softmax(1).amax(1).mean()
print(confidence, len(seen["relu"]))
# %% proof
net[0].weight.grad is None
