"""A character LSTM does call detach on its state between chunks, and still the second chunk fails."""
# expect: state-carried-over
# raises: second time

# %% setup
text = "the quick brown fox jumps over the lazy dog " * 2
letters = sorted(set(text))
ids = torch.tensor([letters.index(ch) for ch in text])

class CharModel(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.lstm, self.out = nn.Embedding(27, 6), nn.LSTM(6, 10), nn.Linear(10, 27)

    def forward(self, chunk, state):
        h, state = self.lstm(self.embed(chunk), state)  # <- cause
        return self.out(h), state

def repackage(state):
    for part in state:
        part.detach()  # <- cause
    return state

lm = CharModel()
# %% fixed setup
text = "the quick brown fox jumps over the lazy dog " * 2
letters = sorted(set(text))
ids = torch.tensor([letters.index(ch) for ch in text])

class CharModel(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.lstm, self.out = nn.Embedding(27, 6), nn.LSTM(6, 10), nn.Linear(10, 27)

    def forward(self, chunk, state):
        h, state = self.lstm(self.embed(chunk), state)
        return self.out(h), state

def repackage(state):
    return tuple(part.detach() for part in state)

lm = CharModel()
# %% check
opt = torch.optim.Adam(lm.parameters(), lr=0.01)
state = (torch.zeros(1, 10), torch.zeros(1, 10))
for i in range(0, 72, 12):
    state = repackage(state)  # <- cause
    logits, state = lm(ids[i:i + 12], state)  # <- cause
    loss = F.cross_entropy(logits, ids[i + 1:i + 13])
    opt.zero_grad()
    loss.backward()
    opt.step()
