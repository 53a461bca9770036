"""A soft actor-critic policy trains for a while, then one unusually large observation turns it into NaN."""
# expect: nan-gradient

# %% setup
class SquashedGaussian(nn.Module):
    def __init__(self):
        super().__init__()
        self.mean, self.log_std = nn.Linear(3, 2), nn.Parameter(torch.full((2,), -1.0))

    def forward(self, obs):
        dist = torch.distributions.Normal(self.mean(obs), self.log_std.exp(), validate_args=False)
        raw = dist.rsample()
        action = raw.tanh()
        correction = torch.log(1 - action ** 2)  # <- cause
        return action, (dist.log_prob(raw) - correction).sum(1)

actor = SquashedGaussian()
observations = torch.randn(10, 16, 3)
observations[7, 4] = torch.tensor([90.0, -40.0, 10.0])
# %% fixed setup
class SquashedGaussian(nn.Module):
    def __init__(self):
        super().__init__()
        self.mean, self.log_std = nn.Linear(3, 2), nn.Parameter(torch.full((2,), -1.0))

    def forward(self, obs):
        dist = torch.distributions.Normal(self.mean(obs), self.log_std.exp(), validate_args=False)
        raw = dist.rsample()
        action = raw.tanh()
        correction = torch.log(1 - action ** 2 + 1e-6)
        return action, (dist.log_prob(raw) - correction).sum(1)

actor = SquashedGaussian()
observations = torch.randn(10, 16, 3)
observations[7, 4] = torch.tensor([90.0, -40.0, 10.0])
# %% check
opt = torch.optim.Adam(actor.parameters(), lr=0.003)
for obs in observations:
    action, log_p = actor(obs)
    loss = (0.2 * log_p + (action - 0.3).square().sum(1)).mean()
    opt.zero_grad()
    loss.backward()
    opt.step()
    print(round(loss.item(), 3))
# %% proof
actor.mean.weight.isnan().any()
