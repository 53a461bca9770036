"""A replay Q-learner changes late to Polyak targets and double-Q action choice, all outside the graph."""
# expect: none

# %% setup
import copy

online = nn.Sequential(nn.Linear(6, 12), nn.Tanh(), nn.Linear(12, 2))
target, cells = copy.deepcopy(online).requires_grad_(False), torch.eye(6)
where, move = torch.randint(5, (400,)), torch.randint(2, (400, 1))
after = (where + 2 * move[:, 0] - 1).clamp(0, 5)
# %% check
opt = torch.optim.SGD(online.parameters(), lr=0.1)
for step in range(1800):
    rows, late = torch.randint(400, (24,)), step >= 1400
    following, won = cells[after[rows]], (after[rows] == 5).float()[:, None]
    choice = (online if late else target)(following).argmax(1, keepdim=True)
    goal = won + 0.9 * (1 - won) * target(following).gather(1, choice)
    opt.zero_grad()
    F.smooth_l1_loss(online(cells[where[rows]]).gather(1, move[rows]), goal).backward()
    opt.step()
    if late:
        for slow, fast in zip(target.parameters(), online.parameters()):
            slow.lerp_(fast.detach(), 0.02)
    elif step % 50 == 0:
        target.load_state_dict(online.state_dict())
