"""My DQN agent acts fine but its first learning step raises."""
# expect: grad-mode-off
# raises: does not require grad

# %% setup
class Agent:
    def __init__(self):
        self.q = nn.Sequential(nn.Linear(4, 24), nn.ReLU(), nn.Linear(24, 2))
        self.opt = torch.optim.Adam(self.q.parameters(), lr=3e-3)

    def values(self, s):
        with torch.no_grad():  # <- cause
            return self.q(s)

    def learn(self, s, a, r, s2):
        target = r + 0.5 * self.values(s2).max(1).values
        current = self.values(s).gather(1, a[:, None]).squeeze(1)
        loss = F.smooth_l1_loss(current, target)
        self.opt.zero_grad()
        loss.backward()
        self.opt.step()
        return loss.item()
# %% check
agent = Agent()
for t in range(30):
    s, a = torch.randn(32, 4), torch.randint(2, (32,))
    td = agent.learn(s, a, s[:, 0] * (2 * a - 1), torch.randn(32, 4))
# %% fixed setup
class Agent:
    def __init__(self):
        self.q = nn.Sequential(nn.Linear(4, 24), nn.ReLU(), nn.Linear(24, 2))
        self.opt = torch.optim.Adam(self.q.parameters(), lr=3e-3)

    def values(self, s):
        with torch.no_grad():
            return self.q(s)

    def learn(self, s, a, r, s2):
        target = r + 0.5 * self.values(s2).max(1).values
        current = self.q(s).gather(1, a[:, None]).squeeze(1)
        loss = F.smooth_l1_loss(current, target)
        self.opt.zero_grad()
        loss.backward()
        self.opt.step()
        return loss.item()
