"""A soft prompt starts from the embeddings of real words; the optimizer refuses it."""
# expect: non-leaf-grad
# raises: can't optimize a non-leaf Tensor

# %% setup
class TinyLM(nn.Module):
    def __init__(self):
        super().__init__()
        self.tokens, self.rnn, self.head = nn.Embedding(20, 8), nn.GRU(8, 8, batch_first=True), nn.Linear(8, 2)

    def forward(self, prompt, ids):
        h = torch.cat([prompt.expand(len(ids), -1, -1), self.tokens(ids)], 1)
        return self.head(self.rnn(h)[0].mean(1))

def prompt_from(lm, words):
    start = lm.tokens(torch.tensor(words))  # <- cause
    return start.clone().requires_grad_(True)  # <- cause

lm = TinyLM()
prompt = prompt_from(lm, [3, 7, 11])  # <- cause
lm.requires_grad_(False)
ids, labels = torch.randint(20, (12, 4)), torch.arange(12) % 2
# %% fixed setup
class TinyLM(nn.Module):
    def __init__(self):
        super().__init__()
        self.tokens, self.rnn, self.head = nn.Embedding(20, 8), nn.GRU(8, 8, batch_first=True), nn.Linear(8, 2)

    def forward(self, prompt, ids):
        h = torch.cat([prompt.expand(len(ids), -1, -1), self.tokens(ids)], 1)
        return self.head(self.rnn(h)[0].mean(1))

def prompt_from(lm, words):
    start = lm.tokens(torch.tensor(words))
    return start.detach().clone().requires_grad_(True)

lm = TinyLM()
prompt = prompt_from(lm, [3, 7, 11])
lm.requires_grad_(False)
ids, labels = torch.randint(20, (12, 4)), torch.arange(12) % 2
# %% check
opt = torch.optim.AdamW([prompt], lr=0.05)
for step in range(6):
    opt.zero_grad()
    F.cross_entropy(lm(prompt, ids), labels).backward()
    opt.step()
