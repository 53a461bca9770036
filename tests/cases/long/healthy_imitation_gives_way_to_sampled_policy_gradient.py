"""A policy is cloned from labels, then tuned by REINFORCE with sampled actions and a greedy baseline."""
# expect: none

# %% setup
x = torch.randn(310, 6)
y = (x @ torch.randn(6, 4) + 0.5 * torch.randn(310, 4)).argmax(1)
(x, x_val), (y, y_val) = x.split(250), y.split(250)
def batches(size=16):
    for rows in torch.randperm(len(x)).split(size):
        yield x[rows], y[rows]

policy = nn.Sequential(nn.Linear(6, 10), nn.Tanh(), nn.Linear(10, 4))
# %% check
opt = torch.optim.Adam(policy.parameters(), lr=2e-3)
for epoch in range(112):
    for xb, yb in batches():
        logits = policy(xb)
        if epoch < 86:
            loss = F.cross_entropy(logits, yb)
        else:
            choices = torch.distributions.Categorical(logits=logits)
            action = choices.sample()
            advantage = (action == yb).float() - (logits.argmax(1) == yb).float()
            loss = -(advantage * choices.log_prob(action)).mean()
        opt.zero_grad()
        loss.backward()
        opt.step()
