"""A subtitle tagger was benchmarked in an earlier cell; fine-tuning it afterwards fails though all flags are True."""
# expect: grad-mode-off
# raises: does not require grad
# misses: line

# %% setup
tagger = nn.Sequential(nn.Embedding(30, 8), nn.Linear(8, 8), nn.GELU(), nn.Linear(8, 4))
words, tags = torch.randint(30, (6, 9)), torch.randint(4, (6, 9))
# %% setup
import timeit

def benchmark(model, example):
    model.forward = torch.no_grad()(model.forward)  # <- cause
    return timeit.timeit(lambda: model(example), number=3)

assert benchmark(tagger, words) < 60, "too slow to ship"
# %% fixed setup
tagger = nn.Sequential(nn.Embedding(30, 8), nn.Linear(8, 8), nn.GELU(), nn.Linear(8, 4))
words, tags = torch.randint(30, (6, 9)), torch.randint(4, (6, 9))
# %% fixed setup
import timeit

def benchmark(model, example):
    run = torch.no_grad()(model.forward)
    return timeit.timeit(lambda: run(example), number=3)

assert benchmark(tagger, words) < 60, "too slow to ship"
# %% check
tagger.train()
print(all(p.requires_grad for p in tagger.parameters()), torch.is_grad_enabled())
opt = torch.optim.AdamW(tagger.parameters(), lr=0.01)
for _ in range(5):
    logits = tagger(words)
    with torch.no_grad():
        accuracy = (logits.argmax(-1) == tags).float().mean()
    opt.zero_grad()
    F.cross_entropy(logits.transpose(1, 2), tags).backward()
    opt.step()
