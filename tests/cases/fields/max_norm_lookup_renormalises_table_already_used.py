"""Playlist scores use the whole song table, then a lookup; there is no in-place code, yet backward says there is."""
# expect: saved-tensor-modified
# raises: modified by an inplace operation

# %% setup
listeners = torch.randn(10, 6)
last_song, next_song = torch.randint(15, (10,)), torch.randint(15, (10,))
# %% check
class NextSong(nn.Module):
    def __init__(self):
        super().__init__()
        self.songs = nn.Embedding(15, 4, max_norm=1.0)  # <- cause
        self.taste, self.follow = nn.Linear(6, 4), nn.Linear(4, 15)

    def forward(self, listener, last):
        by_taste = self.taste(listener) @ self.songs.weight.T
        by_history = self.follow(self.songs(last))  # <- cause
        by_history += by_taste
        return by_history

model = NextSong()
opt = torch.optim.Adagrad(model.parameters(), lr=0.1)
for _ in range(5):
    opt.zero_grad()
    F.cross_entropy(model(listeners, last_song), next_song).backward()
    opt.step()
# %% fixed check
class NextSong(nn.Module):
    def __init__(self):
        super().__init__()
        self.songs = nn.Embedding(15, 4, max_norm=1.0)
        self.taste, self.follow = nn.Linear(6, 4), nn.Linear(4, 15)

    def forward(self, listener, last):
        by_taste = self.taste(listener) @ self.songs.weight.clone().T
        by_history = self.follow(self.songs(last))
        by_history += by_taste
        return by_history

model = NextSong()
opt = torch.optim.Adagrad(model.parameters(), lr=0.1)
for _ in range(5):
    opt.zero_grad()
    F.cross_entropy(model(listeners, last_song), next_song).backward()
    opt.step()
