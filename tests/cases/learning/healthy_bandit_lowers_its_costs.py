"""REINFORCE with costs has no minus, and its actions pass through Python."""
# expect: none

# %% check
scores = torch.zeros(3, requires_grad=True)
opt, costs = torch.optim.SGD([scores], lr=0.3), [0.9, 0.2, 0.7]
for step in range(40):
    log_probs = scores.log_softmax(0)
    action = torch.multinomial(log_probs.exp(), 1).item()
    loss = log_probs.gather(0, torch.tensor([action])).sum() * costs[action]
    opt.zero_grad()
    loss.backward()
    opt.step()
