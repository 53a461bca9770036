"""Time and frequency bands of a learned front end are blanked in place, where no backward needs the old values."""
# expect: none

# %% setup
front, back = nn.Conv1d(1, 8, 16, stride=8), nn.Sequential(nn.GELU(), nn.AdaptiveAvgPool1d(1), nn.Flatten(), nn.Linear(8, 3))
waves, words = torch.randn(12, 1, 160), torch.arange(12) % 3

def augment_(features):
    band, frame = torch.randint(6, ()).item(), torch.randint(15, ()).item()
    features[:, band:band + 2] = 0
    features[:, :, frame:frame + 4].zero_()
    features *= 1.2
# %% check
opt = torch.optim.Adam([*front.parameters(), *back.parameters()], lr=0.01)
for step in range(10):
    features = front(waves)
    augment_(features)
    loss = F.cross_entropy(back(features), words)
    opt.zero_grad()
    loss.backward()
    opt.step()
