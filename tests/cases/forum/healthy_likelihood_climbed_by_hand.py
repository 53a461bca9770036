"""Maximum likelihood by gradient ascent: the objective is meant to rise."""
# expect: none

# %% setup
sample = 2 + 0.7 * torch.randn(200)
mu, log_sigma = torch.zeros((), requires_grad=True), torch.zeros((), requires_grad=True)
# %% check
for it in range(80):
    log_lik = torch.distributions.Normal(mu, log_sigma.exp()).log_prob(sample).mean()
    log_lik.backward()
    with torch.no_grad():
        for p in (mu, log_sigma):
            p += 0.1 * p.grad
            p.grad.zero_()
print(mu.item(), log_sigma.exp().item())
