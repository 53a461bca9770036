"""A time-first GRU with CTC, fed through a permute."""
# expect: none

# %% setup
targets = torch.stack([torch.randperm(4)[:3] + 1 for _ in range(10)])
audio = F.one_hot(targets, 5).float().repeat_interleave(3, dim=1) + 0.1 * torch.randn(10, 9, 5)
rnn, out = nn.GRU(5, 16), nn.Linear(16, 5)
# %% check
opt = torch.optim.Adam([*rnn.parameters(), *out.parameters()], lr=0.03)
for step in range(35):
    h, _ = rnn(audio.permute(1, 0, 2))
    loss = F.ctc_loss(out(h).log_softmax(2), targets, torch.full((10,), 9), torch.full((10,), 3))
    opt.zero_grad()
    loss.backward()
    opt.step()
print(loss.item())
