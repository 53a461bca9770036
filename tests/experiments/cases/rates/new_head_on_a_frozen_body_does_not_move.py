"""Only the head is trained, at the rate that was meant for the body."""
# expect: learning-rate-too-low

# %% setup
breed = torch.arange(180) % 3
photo = torch.randn(3, 12)[breed] + 0.5 * torch.randn(180, 12)
body = nn.Sequential(nn.Linear(12, 32), nn.ReLU()).requires_grad_(False)
head = nn.Linear(32, 3)
# %% check
opt = torch.optim.Adam(head.parameters(), 1e-5)  # <- cause
decay = torch.optim.lr_scheduler.StepLR(opt, 7, 0.5)
for epoch in range(14):
    for pick in torch.randperm(180).split(30):
        opt.zero_grad()
        F.cross_entropy(head(body(photo[pick])), breed[pick]).backward()
        opt.step()
    decay.step()
# %% fixed check
opt = torch.optim.Adam(head.parameters(), 1e-2)
decay = torch.optim.lr_scheduler.StepLR(opt, 7, 0.5)
for epoch in range(14):
    for pick in torch.randperm(180).split(30):
        opt.zero_grad()
        F.cross_entropy(head(body(photo[pick])), breed[pick]).backward()
        opt.step()
    decay.step()
# %% proof
not F.cross_entropy(head(body(photo)), breed) < 0.6
