"""Two bidders learn from one simulated auction; the second one's backward fails."""
# expect: saved-tensor-modified
# raises: modified by an inplace operation

# %% setup
bidders = [nn.Sequential(nn.Linear(1, 4), nn.Tanh(), nn.Linear(4, 1)) for _ in range(2)]
opts = [torch.optim.SGD(b.parameters(), lr=0.05) for b in bidders]
# %% check
for sale in range(5):
    worth = torch.rand(2, 16, 1)
    bids = torch.stack([b(w) for b, w in zip(bidders, worth)])
    regret = -((5 * bids).softmax(0) * (worth - bids)).mean((1, 2))
    for i, opt in enumerate(opts):
        opt.zero_grad()
        regret[i].backward(retain_graph=True)
        opt.step()  # <- cause
# %% fixed check
for sale in range(5):
    worth = torch.rand(2, 16, 1)
    bids = torch.stack([b(w) for b, w in zip(bidders, worth)])
    regret = -((5 * bids).softmax(0) * (worth - bids)).mean((1, 2))
    for i, opt in enumerate(opts):
        opt.zero_grad()
        regret[i].backward(retain_graph=True, inputs=list(bidders[i].parameters()))
    for opt in opts:
        opt.step()
