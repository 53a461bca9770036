"""Responsibilities are fixed during each M-step, which takes several gradient steps."""
# expect: none

# %% setup
data = torch.cat([torch.randn(30) - 2, torch.randn(30) + 2])[:, None]
mu, log_s = torch.tensor([-0.5, 0.5], requires_grad=True), torch.zeros(2, requires_grad=True)
log_joint = lambda: torch.distributions.Normal(mu, log_s.exp()).log_prob(data)
# %% check
for sweep in range(5):
    resp = log_joint().softmax(1).detach()
    opt = torch.optim.LBFGS([mu, log_s], max_iter=5, line_search_fn="strong_wolfe")
    def closure():
        opt.zero_grad()
        q = -(resp * log_joint()).sum(1).mean()
        q.backward()
        return q
    opt.step(closure)
