"""A selector should learn which words of a review to keep; the classifier learns and the selector never does."""
# expect: non-differentiable-op | zero-gradient

# %% setup
words, stars = torch.randn(20, 7, 5), torch.randint(3, (20,))
selector, judge = nn.Linear(5, 1), nn.Linear(5, 3)
# %% check
opt = torch.optim.Adam([{"params": selector.parameters()}, {"params": judge.parameters()}], lr=0.02)
for epoch in range(8):
    chance = selector(words).sigmoid()
    keep = torch.bernoulli(chance)  # <- cause
    logits = judge((F.dropout(words, 0.1) * keep).mean(1))
    loss = F.cross_entropy(logits, stars) + 0.05 * keep.mean()
    opt.zero_grad()
    loss.backward()
    opt.step()
    print(f"kept {keep.mean().item():.2f}, right {(logits.argmax(1) == stars).sum().item()}")
# %% fixed check
opt = torch.optim.Adam([{"params": selector.parameters()}, {"params": judge.parameters()}], lr=0.02)
for epoch in range(8):
    chance = selector(words).sigmoid()
    keep = torch.bernoulli(chance.detach()) + chance - chance.detach()
    logits = judge((F.dropout(words, 0.1) * keep).mean(1))
    loss = F.cross_entropy(logits, stars) + 0.05 * keep.mean()
    opt.zero_grad()
    loss.backward()
    opt.step()
    print(f"kept {keep.mean().item():.2f}, right {(logits.argmax(1) == stars).sum().item()}")
# %% proof
not selector.weight.grad.any()
