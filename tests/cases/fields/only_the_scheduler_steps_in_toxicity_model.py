"""A toxicity classifier has a cosine schedule whose rate falls as planned, while the loss does not move."""
# expect: step-order | not-in-optimizer | weights-not-updated

# %% setup
fingerprints = (torch.rand(60, 32) < 0.2).float()
toxic = fingerprints[:, :3].amax(1, keepdim=True)
net = nn.Sequential(nn.Linear(32, 12), nn.ReLU(), nn.Linear(12, 1))
optimizer = torch.optim.Adam(net.parameters(), lr=0.02)
scheduler = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, 12)
# %% check
seen = []
for epoch in range(12):
    optimizer.zero_grad()
    loss = F.binary_cross_entropy_with_logits(net(fingerprints), toxic)
    loss.backward()
    scheduler.step()
    seen.append(loss.item())
    print(f"lr {scheduler.get_last_lr()[0]:.4f} loss {seen[-1]:.4f}")
# %% fixed check
seen = []
for epoch in range(12):
    optimizer.zero_grad()
    loss = F.binary_cross_entropy_with_logits(net(fingerprints), toxic)
    loss.backward()
    optimizer.step()
    scheduler.step()
    seen.append(loss.item())
    print(f"lr {scheduler.get_last_lr()[0]:.4f} loss {seen[-1]:.4f}")
# %% proof
seen[0] == seen[-1]
