"""REINFORCE on a corridor world plays an episode without trouble and fails when it learns from it."""
# expect: graph-detached
# raises: does not require grad

# %% setup
class Agent:
    def __init__(self):
        self.policy = nn.Sequential(nn.Linear(1, 8), nn.Tanh(), nn.Linear(8, 2))
        self.opt = torch.optim.Adam(self.policy.parameters(), lr=0.02)
        self.log_probs, self.rewards = [], []

    def act(self, place):
        dist = torch.distributions.Categorical(logits=self.policy(torch.tensor([place / 4])))
        action = dist.sample()
        self.log_probs.append(dist.log_prob(action).item())  # <- cause
        return action.item()

    def learn(self):
        returns = torch.tensor(self.rewards).flip(0).cumsum(0).flip(0)
        loss = -sum(lp * g for lp, g in zip(self.log_probs, returns))
        self.opt.zero_grad()
        loss.backward()
        self.opt.step()
        self.log_probs, self.rewards = [], []
# %% fixed setup
class Agent:
    def __init__(self):
        self.policy = nn.Sequential(nn.Linear(1, 8), nn.Tanh(), nn.Linear(8, 2))
        self.opt = torch.optim.Adam(self.policy.parameters(), lr=0.02)
        self.log_probs, self.rewards = [], []

    def act(self, place):
        dist = torch.distributions.Categorical(logits=self.policy(torch.tensor([place / 4])))
        action = dist.sample()
        self.log_probs.append(dist.log_prob(action))
        return action.item()

    def learn(self):
        returns = torch.tensor(self.rewards).flip(0).cumsum(0).flip(0)
        loss = -sum(lp * g for lp, g in zip(self.log_probs, returns))
        self.opt.zero_grad()
        loss.backward()
        self.opt.step()
        self.log_probs, self.rewards = [], []
# %% check
agent = Agent()
for episode in range(4):
    place = 0
    for t in range(7):
        place += 2 * agent.act(place) - 1
        agent.rewards.append(place / 7)
    agent.learn()
