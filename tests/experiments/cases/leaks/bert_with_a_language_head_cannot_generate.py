"""A BERT with a language-model head fits its text at once and cannot continue a prompt."""
# expect: target-leak

# %% setup
from transformers import BertConfig, BertLMHeadModel
config = BertConfig(vocab_size=20, hidden_size=32, intermediate_size=32, num_hidden_layers=1, num_attention_heads=2)  # <- cause
model = BertLMHeadModel(config)
def lines(n):
    return 1 + (torch.randint(19, (n, 1)) + torch.randint(1, 3, (n, 10)).cumsum(1)) % 19
# %% check
opt = torch.optim.AdamW(model.parameters(), lr=5e-3)
for step in range(30):
    ids = lines(16)
    loss = model(input_ids=ids, labels=ids).loss  # <- cause
    loss.backward()
    opt.step()
    opt.zero_grad()
# %% fixed setup
from transformers import BertConfig, BertLMHeadModel
config = BertConfig(vocab_size=20, hidden_size=32, intermediate_size=32, num_hidden_layers=1, num_attention_heads=2, is_decoder=True)
model = BertLMHeadModel(config)
def lines(n):
    return 1 + (torch.randint(19, (n, 1)) + torch.randint(1, 3, (n, 10)).cumsum(1)) % 19
# %% proof
model.eval(); other = ids.clone(); other[:, 4] = other[:, 4] % 19 + 1
not torch.allclose(model(ids).logits[:, 3], model(other).logits[:, 3], atol=1e-6)
