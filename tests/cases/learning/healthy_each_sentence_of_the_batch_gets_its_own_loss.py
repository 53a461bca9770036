"""A time-first decoder's output is transposed, and a loop adds up one loss for each sample."""
# expect: none

# %% setup
X, tags = torch.randn(5, 7, 3), torch.randint(3, (5, 7))
rnn, head = nn.RNN(3, 8), nn.Linear(8, 3)
# %% check
opt = torch.optim.Adam([*rnn.parameters(), *head.parameters()], lr=0.02)
for step in range(6):
    scores = head(rnn(X.transpose(0, 1))[0]).transpose(0, 1)
    loss = sum(F.cross_entropy(scores[i], tags[i]) for i in range(5))
    opt.zero_grad()
    loss.backward()
    opt.step()
