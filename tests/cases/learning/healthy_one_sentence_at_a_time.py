"""The tagger of the tutorials reads one sentence, with a batch axis of 1."""
# expect: none
# verdict: not-learning

# %% setup
sentences = [torch.randint(0, 12, (4 + i % 3,)) for i in range(8)]
emb, lstm, head = nn.Embedding(12, 6), nn.LSTM(6, 6), nn.Linear(6, 3)
# %% check
opt = torch.optim.SGD([*emb.parameters(), *lstm.parameters(), *head.parameters()], lr=0.3)
for epoch in range(4):
    for words in sentences:
        states, _ = lstm(emb(words).view(len(words), 1, -1))
        loss = F.nll_loss(F.log_softmax(head(states.view(len(words), -1)), dim=1), words % 3)
        opt.zero_grad()
        loss.backward()
        opt.step()
