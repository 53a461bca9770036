"""A DQN changes from uniform to prioritised replay once its buffer is full, and fails on the first weighted batch."""
# expect: non-scalar-backward
# raises: grad can be implicitly created only for scalar outputs

# %% setup
import copy
import random

q = nn.Sequential(nn.Linear(7, 16), nn.ReLU(), nn.Linear(16, 2))
target = copy.deepcopy(q)
rooms, capacity = torch.eye(7), 1500
memory, priority = torch.zeros(capacity, 3, dtype=torch.long), torch.ones(capacity)
# %% check
opt = torch.optim.Adam(q.parameters(), lr=2e-3)
room = 0
for step in range(1900):
    with torch.no_grad():
        move = random.randrange(2) if random.random() < 0.4 else q(rooms[room]).argmax().item()
    reached = max(0, room + 2 * move - 1)
    memory[step % capacity], priority[step % capacity] = torch.tensor([room, move, reached]), 1.0
    room = random.randrange(6) if reached == 6 else reached
    if step < 50:
        continue
    full = step >= capacity
    rows = torch.multinomial(priority, 24, True) if full else torch.randint(step + 1, (24,))
    here, action, there = memory[rows].T
    with torch.no_grad():
        goal = torch.where(there == 6, 1.0, 0.9 * target(rooms[there]).amax(1))
    value = q(rooms[here]).gather(1, action[:, None])[:, 0]
    if full:
        weight = priority[rows] ** -0.4
        loss = weight / weight.max() * F.smooth_l1_loss(value, goal, reduction="none")  # <- cause
        priority[rows] = (value.detach() - goal).abs() + 0.01
    else:
        loss = F.smooth_l1_loss(value, goal)
    opt.zero_grad()
    loss.backward()  # <- cause
    opt.step()
    if step % 100 == 0:
        target.load_state_dict(q.state_dict())
print(q(rooms).argmax(1).tolist())
# %% fixed check
opt = torch.optim.Adam(q.parameters(), lr=2e-3)
room = 0
for step in range(1900):
    with torch.no_grad():
        move = random.randrange(2) if random.random() < 0.4 else q(rooms[room]).argmax().item()
    reached = max(0, room + 2 * move - 1)
    memory[step % capacity], priority[step % capacity] = torch.tensor([room, move, reached]), 1.0
    room = random.randrange(6) if reached == 6 else reached
    if step < 50:
        continue
    full = step >= capacity
    rows = torch.multinomial(priority, 24, True) if full else torch.randint(step + 1, (24,))
    here, action, there = memory[rows].T
    with torch.no_grad():
        goal = torch.where(there == 6, 1.0, 0.9 * target(rooms[there]).amax(1))
    value = q(rooms[here]).gather(1, action[:, None])[:, 0]
    if full:
        weight = priority[rows] ** -0.4
        loss = (weight / weight.max() * F.smooth_l1_loss(value, goal, reduction="none")).mean()
        priority[rows] = (value.detach() - goal).abs() + 0.01
    else:
        loss = F.smooth_l1_loss(value, goal)
    opt.zero_grad()
    loss.backward()
    opt.step()
    if step % 100 == 0:
        target.load_state_dict(q.state_dict())
print(q(rooms).argmax(1).tolist())
