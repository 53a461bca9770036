"""A contrastive temperature climbs until it meets its ceiling, where an in-place projection holds it."""
# expect: none

# %% setup
left = torch.randn(250, 6)
right = left @ torch.linalg.qr(torch.randn(6, 6))[0]
tower, log_scale = nn.Linear(6, 6, bias=False), nn.Parameter(torch.tensor(0.0))
# %% check
opt = torch.optim.Adam([{"params": tower.parameters(), "lr": 1e-2}, {"params": [log_scale]}], lr=2e-3)
for epoch in range(120):
    for rows in torch.randperm(250).split(16):
        logits = log_scale.exp() * F.normalize(tower(left[rows])) @ F.normalize(right[rows]).T
        opt.zero_grad()
        F.cross_entropy(logits, torch.arange(len(rows))).backward()
        opt.step()
        log_scale.data.clamp_(max=2.4)
print(log_scale.item())
