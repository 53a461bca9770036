"""An RNN with the rate 20 of a word-model tutorial, but without its clipping, predicts nonsense."""
# expect: learning-rate-too-high

# %% setup
wave = torch.sin(torch.rand(128, 1, 1) * 6 + torch.arange(13).view(1, -1, 1) / 2)
rnn, last = nn.RNN(1, 12, batch_first=True), nn.Linear(12, 1)
def error(w):
    return F.l1_loss(last(rnn(w[:, :-1])[0][:, -1]), w[:, -1])
# %% check
lr = 20  # <- cause
opt = torch.optim.SGD([{"params": rnn.parameters()}, {"params": last.parameters()}], lr=lr)  # <- cause
for epoch in range(25):
    for w in wave.split(32):
        opt.zero_grad()
        error(w).backward()
        opt.step()
# %% fixed check
lr = 0.05
opt = torch.optim.SGD([{"params": rnn.parameters()}, {"params": last.parameters()}], lr=lr)
for epoch in range(25):
    for w in wave.split(32):
        opt.zero_grad()
        error(w).backward()
        opt.step()
# %% proof
not error(wave) < 0.3
