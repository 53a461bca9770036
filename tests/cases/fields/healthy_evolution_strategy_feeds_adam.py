"""A black-box accuracy is climbed by antithetic sampling; Adam steps although backward is never called."""
# expect: none
# verdict: unknown

# %% setup
from torch.nn.utils import parameters_to_vector
policy, x = nn.Linear(4, 2, bias=False), torch.randn(60, 4)
label = (x[:, 0] > x[:, 1]).long()
opt = torch.optim.Adam(policy.parameters(), lr=0.05, maximize=True)

def fitness(w):
    return ((x @ w.T).argmax(1) == label).float().mean()
# %% check
for generation in range(12):
    noise = torch.randn(10, 2, 4)
    gain = torch.stack([fitness(policy.weight + 0.2 * e) - fitness(policy.weight - 0.2 * e) for e in noise])
    policy.weight.grad = (gain[:, None, None] * noise).mean(0) / 0.4
    opt.step()
print(fitness(policy.weight), parameters_to_vector(policy.parameters()).norm().item())
