"""Preference tuning scores the reference with the same network under no_grad, its adapter switched off."""
# expect: none

# %% setup
class LM(nn.Module):
    def __init__(self):
        super().__init__()
        self.base = nn.Embedding(10, 10).requires_grad_(False)
        self.adapter = nn.Embedding.from_pretrained(torch.zeros(10, 10), freeze=False)

    def forward(self, ids, adapted=True):
        logits = self.base(ids[:, :-1]) + (self.adapter(ids[:, :-1]) if adapted else 0)
        return logits.log_softmax(2).gather(2, ids[:, 1:, None]).sum((1, 2))

lm, (chosen, rejected) = LM(), torch.randint(10, (2, 8, 6))
# %% check
opt = torch.optim.AdamW(lm.parameters(), lr=0.05)
warmup = torch.optim.lr_scheduler.LambdaLR(opt, lambda step: min(1, step / 4))
for step in range(8):
    with torch.no_grad():
        reference = lm(chosen, False) - lm(rejected, False)
    loss = -F.logsigmoid(0.1 * (lm(chosen) - lm(rejected) - reference)).mean()
    loss.backward()
    opt.step()
    warmup.step()
    opt.zero_grad()
