"""Softmax weights enter a log-sum-exp, and one target meets three components."""
# expect: none

# %% setup
x = torch.rand(150, 1) * 2 - 1
y = x * (2 * torch.randint(2, (150, 1)) - 1) + 0.05 * torch.randn(150, 1)
mdn = nn.Sequential(nn.Linear(1, 20), nn.Tanh(), nn.Linear(20, 9))
# %% check
opt = torch.optim.Adam(mdn.parameters(), lr=0.01)
for step in range(70):
    logit, mu, log_sd = mdn(x).chunk(3, dim=1)
    each = torch.distributions.Normal(mu, log_sd.exp()).log_prob(y)
    loss = -torch.logsumexp(torch.log(logit.softmax(1) + 1e-9) + each, dim=1).mean()
    opt.zero_grad()
    loss.backward()
    opt.step()
print(loss.item())
