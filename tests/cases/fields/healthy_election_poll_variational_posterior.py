"""A Beta posterior over a vote share is fitted with reparameterised draws."""
# expect: none

# %% setup
from torch.distributions import Beta, Binomial, kl_divergence
raw = torch.zeros(2, requires_grad=True)
# %% check
opt = torch.optim.Adam([raw], lr=0.1)
for it in range(20):
    q = Beta(*(1 + raw.exp()))
    elbo = Binomial(50, q.rsample((16,))).log_prob(torch.tensor(29.0)).mean() - kl_divergence(q, Beta(2.0, 2.0))
    opt.zero_grad()
    (-elbo).backward()
    opt.step()
