"""Predictions of an ECG classifier are kept for a score at the end; memory climbs with every batch."""
# expect: graph-kept-alive
# verdict: not-learning

# %% setup
net = nn.Sequential(nn.Conv1d(1, 4, 5), nn.ReLU(), nn.AdaptiveMaxPool1d(1), nn.Flatten(), nn.Linear(4, 1))
beats, abnormal = torch.randn(200, 1, 20), torch.rand(200, 1).round()
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
all_probs, running = torch.empty(0, 1), 0.0
for x, y in zip(beats.split(4), abnormal.split(4)):
    logits = net(x)
    loss = F.binary_cross_entropy_with_logits(logits, y)
    opt.zero_grad()
    loss.backward()
    opt.step()
    running += loss.item()
    all_probs = torch.cat([all_probs, logits.sigmoid().cpu()])  # <- cause
auc = (all_probs[abnormal == 1][:, None] > all_probs[abnormal == 0]).float().mean()
print(running / 50, auc.item())
# %% fixed check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
all_probs, running = torch.empty(0, 1), 0.0
for x, y in zip(beats.split(4), abnormal.split(4)):
    logits = net(x)
    loss = F.binary_cross_entropy_with_logits(logits, y)
    opt.zero_grad()
    loss.backward()
    opt.step()
    running += loss.item()
    all_probs = torch.cat([all_probs, logits.detach().sigmoid().cpu()])
auc = (all_probs[abnormal == 1][:, None] > all_probs[abnormal == 0]).float().mean()
print(running / 50, auc.item())
# %% proof
all_probs.requires_grad
