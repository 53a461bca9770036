"""GPT-2 is trained with a hand-written loss, which drops to zero, and it then repeats the last token for ever."""
# expect: target-leak

# %% setup
from transformers import GPT2Config, GPT2LMHeadModel
model = GPT2LMHeadModel(GPT2Config(vocab_size=20, n_embd=32, n_layer=1, n_head=2, n_positions=16, bos_token_id=0, eos_token_id=0))
def lines(n):
    return (torch.randint(20, (n, 1)) + torch.randint(1, 3, (n, 10)).cumsum(1)) % 20
# %% check
opt = torch.optim.AdamW(model.parameters(), lr=5e-3)
for step in range(40):
    ids = lines(16)
    logits = model(ids).logits
    loss = F.cross_entropy(logits.flatten(0, 1), ids.flatten(), label_smoothing=0.05)  # <- cause
    loss.backward()
    opt.step()
    opt.zero_grad()
# %% fixed check
opt = torch.optim.AdamW(model.parameters(), lr=5e-3)
for step in range(40):
    ids = lines(16)
    logits = model(ids).logits
    loss = F.cross_entropy(logits[:, :-1].flatten(0, 1), ids[:, 1:].flatten(), label_smoothing=0.05)
    loss.backward()
    opt.step()
    opt.zero_grad()
# %% proof
(model.eval()(ids).logits.argmax(-1) == ids).float().mean() > 0.8
