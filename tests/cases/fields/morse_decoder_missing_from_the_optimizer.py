"""A Morse reader has an encoder and a decoder; the decoder's weights never change."""
# expect: not-in-optimizer

# %% setup
listener, speller = nn.GRU(1, 8, batch_first=True), nn.Linear(8, 4)
beeps = torch.randint(2, (24, 5, 1)).float()
letter = (2 * beeps[:, -1, 0] + beeps[:, -2, 0]).long()
before = speller.weight.detach().clone()
# %% check
opt = torch.optim.Adam(listener.parameters(), lr=0.02)
for epoch in range(8):
    listener.zero_grad()
    speller.zero_grad()
    F.cross_entropy(speller(listener(beeps)[1][0]), letter).backward()
    opt.step()
# %% fixed check
opt = torch.optim.Adam([*listener.parameters(), *speller.parameters()], lr=0.02)
for epoch in range(8):
    listener.zero_grad()
    speller.zero_grad()
    F.cross_entropy(speller(listener(beeps)[1][0]), letter).backward()
    opt.step()
# %% proof
torch.equal(before, speller.weight)
