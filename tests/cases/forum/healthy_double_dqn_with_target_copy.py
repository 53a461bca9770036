"""Double DQN: the TD loss climbs whenever the target network is refreshed."""
# expect: none

# %% setup
import copy
online = nn.Sequential(nn.Linear(3, 24), nn.ReLU(), nn.Linear(24, 2))
target = copy.deepcopy(online).eval()
opt = torch.optim.Adam(online.parameters(), lr=0.01)
# %% check
for step in range(80):
    s, a, s2 = torch.randn(32, 3), torch.randint(2, (32, 1)), torch.randn(32, 3)
    r = 1 + s[:, :1] * (2 * a - 1)
    with torch.no_grad():
        y = r + 0.9 * target(s2).gather(1, online(s2).argmax(1, keepdim=True))
    loss = F.smooth_l1_loss(online(s).gather(1, a), y)
    opt.zero_grad()
    loss.backward()
    opt.step()
    if step % 20 == 19:
        target.load_state_dict(online.state_dict())
print(loss.item())
