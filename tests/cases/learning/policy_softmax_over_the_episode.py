"""The policy was written for one state, and is now given a whole batch of them."""
# expect: wrong-dim

# %% setup
states = torch.randn(64, 4)
class Policy(nn.Module):
    def __init__(self):
        super().__init__()
        self.a, self.b = nn.Linear(4, 16), nn.Linear(16, 2)
    def forward(self, s):
        return F.softmax(self.b(self.a(s).relu()), dim=0)  # <- cause
# %% fixed setup
states = torch.randn(64, 4)
class Policy(nn.Module):
    def __init__(self):
        super().__init__()
        self.a, self.b = nn.Linear(4, 16), nn.Linear(16, 2)
    def forward(self, s):
        return F.softmax(self.b(self.a(s).relu()), dim=-1)
# %% check
net = Policy()
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for update in range(25):
    dist = torch.distributions.Categorical(net(states))
    actions = dist.sample()
    rewards = (actions == (states[:, 0] > 0)).float() - 0.5
    loss = -(dist.log_prob(actions) * rewards).mean()
    opt.zero_grad()
    loss.backward()
    opt.step()
