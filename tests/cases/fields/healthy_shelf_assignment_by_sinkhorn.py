"""Scores are made doubly stochastic in log space, and rounded only to print."""
# expect: none

# %% setup
cost, scores = torch.rand(5, 5), torch.zeros(5, 5, requires_grad=True)
# %% check
opt = torch.optim.Adam([scores], lr=0.2)
for it in range(12):
    plan = scores
    for _ in range(6):
        plan = plan.log_softmax(0).log_softmax(1)
    opt.zero_grad()
    (plan.exp() * cost).sum().backward()
    opt.step()
print(plan.argmax(1).tolist())
