"""A Q-network bootstraps from a copy that is refreshed every five steps."""
# expect: none

# %% setup
q, target = nn.Linear(6, 2), nn.Linear(6, 2)
opt = torch.optim.Adam(q.parameters(), lr=0.05)
# %% check
for step in range(16):
    if step % 5 == 0:
        target.load_state_dict(q.state_dict())
    s, a = torch.randint(5, (16,)), torch.randint(2, (16,))
    s2 = (s + 2 * a - 1).clamp(0, 5)
    goal = torch.where(s2 == 5, 1.0, 0.9 * target(torch.eye(6)[s2]).max(1)[0].detach())
    opt.zero_grad()
    F.smooth_l1_loss(q(torch.eye(6)[s]).gather(1, a[:, None])[:, 0], goal).backward()
    opt.step()
