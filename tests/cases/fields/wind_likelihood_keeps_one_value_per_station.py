"""A Weibull law is fitted to wind speeds at three masts; the averaged log-likelihood cannot be backpropagated."""
# expect: non-scalar-backward
# raises: grad can be implicitly created only for scalar outputs

# %% setup
from torch.distributions import Weibull

speeds = Weibull(torch.tensor([5.0, 7.0, 6.0]), torch.tensor([2.0, 1.8, 2.4])).sample((80,))
log_scale, log_shape = torch.full((3,), 1.5, requires_grad=True), torch.zeros(3, requires_grad=True)
# %% check
def negative_log_likelihood(data):
    law = Weibull(log_scale.exp(), log_shape.exp())
    return -sum(law.log_prob(data)) / len(data)  # <- cause

opt = torch.optim.Adam([log_scale, log_shape], lr=0.05)
for _ in range(8):
    opt.zero_grad()
    loss = negative_log_likelihood(speeds) + 0.01 * log_shape.square().sum()  # <- cause
    loss.backward()  # <- cause
    opt.step()
# %% fixed check
def negative_log_likelihood(data):
    law = Weibull(log_scale.exp(), log_shape.exp())
    return -law.log_prob(data).sum() / len(data)

opt = torch.optim.Adam([log_scale, log_shape], lr=0.05)
for _ in range(8):
    opt.zero_grad()
    loss = negative_log_likelihood(speeds) + 0.01 * log_shape.square().sum()
    loss.backward()
    opt.step()
