"""A DQN freezes its target network, as it should; the online network's loss then has no gradient."""
# expect: nothing-requires-grad
# raises: does not require grad

# %% setup
import copy

class DQN:
    def __init__(self):
        self.online = nn.Sequential(nn.Linear(4, 12), nn.ReLU(), nn.Linear(12, 2))
        self.target = self.online  # <- cause
        self.target.requires_grad_(False)  # <- cause
        self.opt = torch.optim.Adam(self.online.parameters(), lr=0.005)

    def learn(self, s, a, r, s2):
        with torch.no_grad():
            goal = r + 0.9 * self.target(s2).amax(1)
        loss = F.smooth_l1_loss(self.online(s).gather(1, a).squeeze(1), goal)
        self.opt.zero_grad()
        loss.backward()
        self.opt.step()
        return loss.item()

dqn = DQN()
# %% fixed setup
import copy

class DQN:
    def __init__(self):
        self.online = nn.Sequential(nn.Linear(4, 12), nn.ReLU(), nn.Linear(12, 2))
        self.target = copy.deepcopy(self.online)
        self.target.requires_grad_(False)
        self.opt = torch.optim.Adam(self.online.parameters(), lr=0.005)

    def learn(self, s, a, r, s2):
        with torch.no_grad():
            goal = r + 0.9 * self.target(s2).amax(1)
        loss = F.smooth_l1_loss(self.online(s).gather(1, a).squeeze(1), goal)
        self.opt.zero_grad()
        loss.backward()
        self.opt.step()
        return loss.item()

dqn = DQN()
# %% check
for update in range(6):
    s = torch.randn(16, 4)
    print(dqn.learn(s, torch.randint(2, (16, 1)), s[:, 0], s + 0.1 * torch.randn(16, 4)))
