"""A phoneme recogniser prints a greedy transcript and then takes the CTC loss; backward fails."""
# expect: graph-detached
# raises: does not require grad

# %% setup
class Recogniser(nn.Module):
    def __init__(self):
        super().__init__()
        self.rnn = nn.GRU(8, 10, bidirectional=True)
        self.out = nn.Linear(20, 6)

    def forward(self, audio):
        return self.out(self.rnn(audio)[0])

def greedy(log_probs):
    return [p for p in log_probs[:, 0].argmax(1).unique_consecutive().tolist() if p]

audio, phones = torch.randn(14, 4, 8), torch.randint(1, 6, (4, 4))
asr, ctc = Recogniser(), nn.CTCLoss()
# %% check
opt = torch.optim.Adam(asr.parameters(), lr=0.01)
for epoch in range(4):
    log_probs = asr(audio).log_softmax(2).cpu().detach()  # <- cause
    print(greedy(log_probs))
    loss = ctc(log_probs, phones, [14] * 4, [4] * 4)
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% fixed check
opt = torch.optim.Adam(asr.parameters(), lr=0.01)
for epoch in range(4):
    log_probs = asr(audio).log_softmax(2).cpu()
    print(greedy(log_probs))
    loss = ctc(log_probs, phones, [14] * 4, [4] * 4)
    opt.zero_grad()
    loss.backward()
    opt.step()
