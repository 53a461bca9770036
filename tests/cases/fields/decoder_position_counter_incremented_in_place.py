"""A drum pattern decoder is unrolled for six beats; backward complains about a modified LongTensor."""
# expect: saved-tensor-modified
# raises: modified by an inplace operation

# %% setup
parts = nn.ModuleDict({"beat": nn.Embedding(8, 5), "cell": nn.GRUCell(5, 9), "drum": nn.Linear(9, 4)})
patterns = torch.randint(4, (12, 6))
opt = torch.optim.Adam(parts.parameters(), lr=0.01)
# %% check
def pattern_loss(patterns):
    beat = torch.zeros(len(patterns), dtype=torch.long)
    hidden, loss, right = None, 0, 0
    for wanted in patterns.T:
        hidden = parts["cell"](parts["beat"](beat), hidden)
        logits = parts["drum"](hidden)
        loss += F.cross_entropy(logits, wanted)
        right += (logits.argmax(1) == wanted).sum()
        beat += 1  # <- cause
    return loss / patterns.size(1), right

for epoch in range(4):
    loss, right = pattern_loss(patterns)
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% fixed check
def pattern_loss(patterns):
    beat = torch.zeros(len(patterns), dtype=torch.long)
    hidden, loss, right = None, 0, 0
    for wanted in patterns.T:
        hidden = parts["cell"](parts["beat"](beat), hidden)
        logits = parts["drum"](hidden)
        loss += F.cross_entropy(logits, wanted)
        right += (logits.argmax(1) == wanted).sum()
        beat = beat + 1
    return loss / patterns.size(1), right

for epoch in range(4):
    loss, right = pattern_loss(patterns)
    opt.zero_grad()
    loss.backward()
    opt.step()
