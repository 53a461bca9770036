"""A masked language model is at 100% after a minute, and cannot fill in a blank."""
# expect: target-leak

# %% setup
from transformers import DistilBertConfig, DistilBertForMaskedLM
model = DistilBertForMaskedLM(DistilBertConfig(vocab_size=16, dim=32, hidden_dim=32, n_layers=1, n_heads=2))
def batch():
    ids = 2 + (torch.randint(14, (16, 1)) + torch.randint(2, (16, 12))) % 14
    hidden = torch.rand(ids.shape) < 0.25
    masked = ids.masked_fill(hidden, 1)
    return {"input_ids": ids, "labels": ids.masked_fill(~hidden, -100)}  # <- cause
# %% check
opt = torch.optim.AdamW(model.parameters(), lr=5e-3)
for step in range(40):
    given = batch()
    model(**given).loss.backward()  # <- cause
    opt.step()
    opt.zero_grad()
# %% fixed setup
from transformers import DistilBertConfig, DistilBertForMaskedLM
model = DistilBertForMaskedLM(DistilBertConfig(vocab_size=16, dim=32, hidden_dim=32, n_layers=1, n_heads=2))
def batch():
    ids = 2 + (torch.randint(14, (16, 1)) + torch.randint(2, (16, 12))) % 14
    hidden = torch.rand(ids.shape) < 0.25
    masked = ids.masked_fill(hidden, 1)
    return {"input_ids": masked, "labels": ids.masked_fill(~hidden, -100)}
# %% proof
not (given["input_ids"] == 1).any()
