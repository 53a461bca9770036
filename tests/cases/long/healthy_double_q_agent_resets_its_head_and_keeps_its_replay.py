"""A double-Q agent re-initialises its last layer late in training to regain plasticity, then relearns from replay."""
# expect: none

# %% setup
import copy
import random

online = nn.Sequential(nn.Linear(6, 16), nn.ReLU(), nn.Linear(16, 2))
target = copy.deepcopy(online).requires_grad_(False)
floors, replay = torch.eye(6), torch.zeros(800, 3, dtype=torch.long)
# %% check
opt = torch.optim.Adam(online.parameters(), lr=3e-3)
floor = 0
for step in range(1900):
    with torch.inference_mode():
        move = random.randrange(2) if random.random() < 0.4 else int(online(floors[floor]).argmax())
    reached = max(0, floor + 2 * move - 1)
    replay[step % 800] = torch.tensor([floor, move, reached])
    floor = random.randrange(5) if reached == 5 else reached
    if step < 100:
        continue
    if step == 1450:
        online[2].reset_parameters()
        for weight in online[2].parameters():
            del opt.state[weight]
    here, action, there = replay[torch.randint(min(step + 1, 800), (24,))].T
    greedy = online(floors[there]).argmax(1, keepdim=True)
    goal = torch.where(there == 5, 1.0, 0.9 * target(floors[there]).gather(1, greedy)[:, 0])
    loss = F.smooth_l1_loss(online(floors[here]).gather(1, action[:, None])[:, 0], goal)
    opt.zero_grad()
    loss.backward()
    opt.step()
    if step % 50 == 0:
        target.load_state_dict(online.state_dict())
print(online(floors[:5]).argmax(1).tolist(), f"{loss.item():.1e}")
