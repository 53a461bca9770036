"""One licence plate is too long for its crop; its infinite CTC loss is zeroed on purpose while the rest train."""
# expect: none

# %% setup
columns, plates = torch.randn(8, 5, 6), torch.randint(1, 7, (5, 5))
widths, lengths = torch.tensor([8, 8, 3, 7, 8]), torch.tensor([3, 4, 5, 2, 3])
rnn, letters = nn.GRU(6, 8, bidirectional=True), nn.Linear(16, 7)
ctc = nn.CTCLoss(blank=0, zero_infinity=True)
# %% check
opt = torch.optim.Adam([*rnn.parameters(), *letters.parameters()], lr=0.01)
for _ in range(6):
    sequence, _state = rnn(columns)
    log_probs = letters(sequence).log_softmax(-1)
    reading = log_probs[:, 0].argmax(-1).unique_consecutive().tolist()
    opt.zero_grad()
    ctc(log_probs, plates, widths, lengths).backward()
    opt.step()
print([letter for letter in reading if letter])
