"""Two moth species arrive late; the head is replaced, the optimizer is told, and the old model teaches the new."""
# expect: none

# %% setup
import copy

species = torch.arange(600) % 5
wings = torch.randn(5, 8)[species] + 0.8 * torch.randn(600, 8)
net = nn.Sequential(nn.Linear(8, 14), nn.ReLU(), nn.Linear(14, 3))
# %% check
opt = torch.optim.Adam([{"params": net[0].parameters()}, {"params": net[2].parameters()}], lr=2e-3)
pool, old = (species < 3).nonzero()[:, 0], None
for epoch in range(145):
    if epoch == 110:
        old, wider = copy.deepcopy(net), nn.Linear(14, 5)
        with torch.no_grad():
            wider.weight[:3], wider.bias[:3] = net[2].weight, net[2].bias
        for weight in net[2].parameters():
            opt.state.pop(weight)
        net[2], pool = wider, torch.arange(600)
        opt.param_groups[1]["params"] = list(wider.parameters())
    for rows in pool[torch.randperm(len(pool))].split(32):
        logits = net(wings[rows])
        loss = F.cross_entropy(logits, species[rows])
        if old is not None:
            loss = loss + 0.2 * F.cross_entropy(logits[:, :3], old(wings[rows]).detach().softmax(1))
        opt.zero_grad()
        loss.backward()
        opt.step()
print((net(wings).argmax(1) == species).float().mean().item())
