"""Most episodes earn nothing, so most policy-gradient updates are exactly zero."""
# expect: none

# %% setup
logits = torch.zeros(4, 2, requires_grad=True)
opt = torch.optim.SGD([logits], lr=0.5)

def episode():
    dist = torch.distributions.Categorical(logits=logits)
    moves = dist.sample()
    return dist.log_prob(moves).sum(), float(moves.all())
# %% check
wins = 0
for n in range(120):
    log_prob, reward = episode()
    opt.zero_grad()
    (-reward * log_prob).backward()
    opt.step()
    wins += reward
print(wins)
