"""A coroutine accumulates until it has seen enough tokens, rescales the gradients and steps."""
# expect: none

# %% setup
def trainer(net, budget):
    opt, tokens = torch.optim.AdamW(net.parameters(), lr=0.01), 0
    while True:
        ids = yield
        F.cross_entropy(net(ids[:-1]), ids[1:], reduction="sum").backward()
        tokens += len(ids) - 1
        if tokens >= budget:
            for p in net.parameters():
                p.grad /= tokens
            opt.step()
            opt.zero_grad()
            tokens = 0

net = nn.Sequential(nn.Embedding(9, 6), nn.Linear(6, 9))
# %% check
sink = trainer(net, 25)
next(sink)
for n in range(23):
    sink.send((torch.arange(3 + n % 7) + n) % 9)
