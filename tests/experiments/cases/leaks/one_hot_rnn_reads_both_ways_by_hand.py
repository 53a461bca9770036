"""A DNA model with two recurrent passes predicts random bases."""
# expect: target-leak

# %% setup
bases = (torch.rand(64, 15) < 0.7).long().cumsum(1) % 4
ahead, behind, read = nn.RNN(4, 12, batch_first=True), nn.RNN(4, 12, batch_first=True), nn.Linear(24, 4)
first = nn.Linear(4, 4)
def guess(x):
    x = first(F.one_hot(x, 4).float())
    left = ahead(x)[0]
    right = behind(x.flip(1))[0].flip(1)  # <- cause
    return read(torch.cat([left, right], -1))
# %% check
opt = torch.optim.Adam(nn.ModuleList([first, ahead, behind, read]).parameters(), lr=0.02)
for step in range(50):
    loss = F.cross_entropy(guess(bases[:, :-1]).flatten(0, 1), bases[:, 1:].flatten())
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% fixed setup
bases = (torch.rand(64, 15) < 0.7).long().cumsum(1) % 4
ahead, behind, read = nn.RNN(4, 12, batch_first=True), nn.RNN(4, 12, batch_first=True), nn.Linear(24, 4)
first = nn.Linear(4, 4)
def guess(x):
    x = first(F.one_hot(x, 4).float())
    left = ahead(x)[0]
    right = behind(x)[0]
    return read(torch.cat([left, right], -1))
# %% proof
other = bases.clone(); other[:, 4] = (other[:, 4] + 1) % 4
not torch.allclose(guess(bases)[:, 3], guess(other)[:, 3], atol=1e-5)
