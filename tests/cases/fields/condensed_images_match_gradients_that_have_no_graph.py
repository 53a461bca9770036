"""A few synthetic samples should give the same gradients as the real set; the matching loss cannot be trained."""
# expect: missing-create-graph
# raises: does not require grad

# %% setup
probe = nn.Sequential(nn.Linear(6, 8), nn.Tanh(), nn.Linear(8, 3))
real_x, real_y = torch.randn(60, 6), torch.randint(3, (60,))
tiny_x, tiny_y = torch.randn(3, 6, requires_grad=True), torch.arange(3)
# %% check
weights = list(probe.parameters())
goal = [g.detach() for g in torch.autograd.grad(F.cross_entropy(probe(real_x), real_y), weights)]
opt = torch.optim.Adam([tiny_x], lr=0.05)
for _ in range(6):
    inner = F.cross_entropy(probe(tiny_x), tiny_y)
    mine = torch.autograd.grad(inner, weights, retain_graph=True)  # <- cause
    mismatch = sum((a - b).square().sum() for a, b in zip(mine, goal))
    opt.zero_grad()
    mismatch.backward(inputs=[tiny_x])
    opt.step()
# %% fixed check
weights = list(probe.parameters())
goal = [g.detach() for g in torch.autograd.grad(F.cross_entropy(probe(real_x), real_y), weights)]
opt = torch.optim.Adam([tiny_x], lr=0.05)
for _ in range(6):
    inner = F.cross_entropy(probe(tiny_x), tiny_y)
    mine = torch.autograd.grad(inner, weights, create_graph=True)
    mismatch = sum((a - b).square().sum() for a, b in zip(mine, goal))
    opt.zero_grad()
    mismatch.backward(inputs=[tiny_x])
    opt.step()
