"""The trust region tightens late, so more PPO passes end after the forward pass, with no backward."""
# expect: none

# %% setup
policy, payoff = nn.Linear(4, 3), torch.randn(4, 3)
# %% check
opt, steps, cut = torch.optim.Adam(policy.parameters(), lr=3e-3), 0, 0
while steps < 1800:
    states = torch.randn(32, 4)
    with torch.no_grad():
        old = policy(states).log_softmax(1)
        acts = torch.multinomial(old.exp(), 1)
        gain = (states @ payoff).gather(1, acts)
        gain = gain - gain.mean()
    for _ in range(4):
        new = policy(states).log_softmax(1)
        ratio = (new - old).gather(1, acts).exp()
        loss = -torch.min(ratio * gain, ratio.clamp(0.8, 1.2) * gain).mean()
        if (old.exp() * (old - new)).sum(1).mean().item() > (0.02 if steps < 1350 else 2e-6):
            cut += 1
            break
        opt.zero_grad()
        loss.backward()
        opt.step()
        steps += 1
print("passes cut short", cut)
