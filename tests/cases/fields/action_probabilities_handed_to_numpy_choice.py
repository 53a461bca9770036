"""A bandit policy picks its arm with NumPy's random choice; the very first pull fails."""
# expect: needs-detach
# raises: Can't call numpy() on Tensor that requires grad

# %% setup
import numpy as np

preferences = nn.Parameter(torch.zeros(4, dtype=torch.double))
payout = np.array([0.1, 0.5, 0.8, 0.3])

def pull():
    probs = preferences.softmax(0)
    arm = np.random.choice(4, p=probs.numpy())  # <- cause
    return probs[arm].log(), payout[arm] + 0.1 * np.random.randn()
# %% fixed setup
import numpy as np

preferences = nn.Parameter(torch.zeros(4, dtype=torch.double))
payout = np.array([0.1, 0.5, 0.8, 0.3])

def pull():
    probs = preferences.softmax(0)
    arm = np.random.choice(4, p=probs.detach().numpy())
    return probs[arm].log(), payout[arm] + 0.1 * np.random.randn()
# %% check
opt = torch.optim.SGD([preferences], lr=0.2)
for t in range(20):
    log_prob, reward = pull()
    opt.zero_grad()
    (-log_prob * (reward - 0.4)).backward()
    opt.step()
