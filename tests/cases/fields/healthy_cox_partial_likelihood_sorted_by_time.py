"""Patients are sorted by follow-up time for a Cox model, and concordance is reported."""
# expect: none

# %% setup
x, time, event = torch.randn(40, 4), torch.rand(40), torch.rand(40) < 0.7
risk = nn.Linear(4, 1, bias=False)
# %% check
opt = torch.optim.Adam(risk.parameters(), lr=0.05)
order = time.argsort(descending=True)
for epoch in range(10):
    r = risk(x)[order, 0]
    opt.zero_grad()
    (r.logcumsumexp(0) - r)[event[order]].mean().backward()
    opt.step()
print((r[:, None] < r).triu(1).sum().item() / 780)
