"""A GRU learns its poems in a few steps, and then writes one letter over and over."""
# expect: target-leak

# %% setup
class Poems(torch.utils.data.Dataset):
    letters = torch.randint(1, 4, (400,)).cumsum(0) % 14
    def __len__(self):
        return 320
    def __getitem__(self, i):
        return {"x": self.letters[i:i + 12], "y": self.letters[i:i + 12].clone()}  # <- cause
embed, gru, fc = nn.Embedding(14, 16), nn.GRU(16, 32, batch_first=True), nn.Linear(32, 14)
parts = nn.ModuleList([embed, gru, fc])
# %% check
opt = torch.optim.Adam(parts.parameters(), lr=0.02)
for batch in torch.utils.data.DataLoader(Poems(), 8, shuffle=True):
    logp = F.log_softmax(fc(gru(embed(batch["x"]))[0]), -1)
    loss = F.nll_loss(logp.view(-1, 14), batch["y"].view(-1))  # <- cause
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% fixed setup
class Poems(torch.utils.data.Dataset):
    letters = torch.randint(1, 4, (400,)).cumsum(0) % 14
    def __len__(self):
        return 320
    def __getitem__(self, i):
        return {"x": self.letters[i:i + 12], "y": self.letters[i + 1:i + 13].clone()}
embed, gru, fc = nn.Embedding(14, 16), nn.GRU(16, 32, batch_first=True), nn.Linear(32, 14)
parts = nn.ModuleList([embed, gru, fc])
# %% proof
(logp.argmax(-1) == batch["x"]).float().mean() > 0.8
