"""Reptile never backpropagates into the meta-model; it writes the weight difference into .grad and steps."""
# expect: none

# %% setup
import copy

meta = nn.Sequential(nn.Linear(2, 8), nn.Tanh(), nn.Linear(8, 1))
meta_opt = torch.optim.Adam(meta.parameters(), lr=0.01)
# %% check
for episode in range(5):
    x = torch.randn(12, 2)
    y = x @ torch.randn(2, 1)
    learner = copy.deepcopy(meta)
    inner = torch.optim.SGD(learner.parameters(), lr=0.05)
    for _ in range(3):
        inner.zero_grad()
        F.mse_loss(learner(x), y).backward()
        inner.step()
    for slow, fast in zip(meta.parameters(), learner.parameters()):
        slow.grad = slow.data - fast.data
    meta_opt.step()
