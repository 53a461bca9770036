"""A contextual bandit's policy grows certain, so late groups often have equal rewards and no advantage at all."""
# expect: none

# %% setup
policy = nn.Linear(4, 3)
visitors, favourite = torch.eye(4), torch.tensor([2, 0, 1, 2])
# %% check
opt = torch.optim.Adam(policy.parameters(), lr=5e-3)
idle = 0
for step in range(2200):
    who = torch.randint(4, (1,)).expand(12)
    offers = torch.distributions.Categorical(logits=policy(visitors[who]))
    shown = offers.sample()
    reward = (shown == favourite[who]).float()
    advantage = (reward - reward.mean()) / (reward.std() + 1e-6)
    loss = -(advantage * offers.log_prob(shown)).mean()
    if step < 1300:
        loss = loss - 0.2 * (1 - step / 1300) * offers.entropy().mean()
    opt.zero_grad()
    loss.backward()
    opt.step()
    idle += int(not advantage.any())
print(policy(visitors).argmax(1).tolist(), f"{idle} groups without advantage")
