"""A temperature is fitted with L-BFGS on logits that were computed once without a graph."""
# expect: none

# %% setup
net, x = nn.Linear(5, 3), torch.randn(60, 5)
with torch.no_grad():
    logits = 6 * net(x)
labels = torch.distributions.Categorical(logits=logits / 3).sample()
log_t = torch.zeros(1, requires_grad=True)
# %% check
opt = torch.optim.LBFGS([log_t], lr=0.5, max_iter=15)
def closure():
    opt.zero_grad()
    loss = F.cross_entropy(logits / log_t.exp(), labels)
    loss.backward()
    return loss
opt.step(closure)
print(log_t.exp().item())
