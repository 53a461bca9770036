"""The Cox partial likelihood normalises across the samples by definition."""
# expect: none

# %% setup
X = torch.randn(90, 4)
time = -torch.rand(90).log() / (X[:, 0] - X[:, 2]).exp()
order = time.argsort(descending=True)
X, event = X[order], (torch.rand(90) < 0.8).float()
risk = nn.Linear(4, 1, bias=False)
# %% check
opt = torch.optim.LBFGS(risk.parameters(), lr=1, max_iter=8, line_search_fn="strong_wolfe")
def closure():
    opt.zero_grad()
    h = risk(X).squeeze(1)
    loss = -((h - torch.logcumsumexp(h, dim=0)) * event).sum() / event.sum()
    loss.backward()
    return loss
for _ in range(2):
    opt.step(closure)
print(risk.weight.data)
