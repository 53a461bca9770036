"""A character bigram model with a hand-made softmax and a rate of fifty."""
# expect: none

# %% setup
text = "the quick brown fox jumps over the lazy dog and then runs back home to sleep " * 2
chars = sorted(set(text))
ids = torch.tensor([chars.index(c) for c in text])
xs, ys = ids[:-1], ids[1:]
W = torch.randn(len(chars), len(chars), requires_grad=True)
# %% check
for k in range(40):
    counts = (F.one_hot(xs, len(chars)).float() @ W).exp()
    probs = counts / counts.sum(1, keepdim=True)
    loss = -probs[torch.arange(len(xs)), ys].log().mean() + 0.01 * (W ** 2).mean()
    W.grad = None
    loss.backward()
    W.data += -50 * W.grad
print(loss.item())
