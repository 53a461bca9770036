"""Score matching keeps the graph of its input gradient in training and drops it, rightly, for validation."""
# expect: none

# %% setup
score = nn.Sequential(nn.Linear(2, 12), nn.Softplus(), nn.Linear(12, 2))
train_points, held_points = torch.randn(48, 2) * 0.5, torch.randn(24, 2) * 0.5

@torch.enable_grad()
def objective(points, training):
    points = points.detach().requires_grad_()
    probe = torch.randn_like(points).sign()
    field = score(points)
    (turned,) = torch.autograd.grad((field * probe).sum(), points, create_graph=training)
    return ((turned * probe).sum(1) + 0.5 * field.square().sum(1)).mean()
# %% check
opt = torch.optim.Adam(score.parameters(), lr=0.01)
for epoch in range(6):
    opt.zero_grad()
    objective(train_points, training=True).backward()
    opt.step()
    with torch.no_grad():
        print(round(objective(held_points, training=False).item(), 3))
