"""A small BERT is trained from scratch at a rate for fine-tuning a huge one."""
# expect: learning-rate-too-low

# %% setup
from transformers import BertConfig, BertForSequenceClassification, PrinterCallback, Trainer, TrainingArguments
y = torch.arange(320) % 2
x = 2 + 8 * y[:, None] + torch.randint(8, (320, 6))
model = BertForSequenceClassification(BertConfig(vocab_size=18, hidden_size=32, intermediate_size=32, num_hidden_layers=1, num_attention_heads=2))
# %% check
args = TrainingArguments("out", learning_rate=1e-6, num_train_epochs=2, report_to="none", save_strategy="no", disable_tqdm=True, use_cpu=True)  # <- cause
trainer = Trainer(model, args, train_dataset=[{"input_ids": a, "labels": b} for a, b in zip(x, y)])
trainer.remove_callback(PrinterCallback)
trainer.train()
print(trainer.state.global_step, "steps")
# %% fixed check
args = TrainingArguments("out", learning_rate=3e-3, num_train_epochs=2, report_to="none", save_strategy="no", disable_tqdm=True, use_cpu=True)
trainer = Trainer(model, args, train_dataset=[{"input_ids": a, "labels": b} for a, b in zip(x, y)])
trainer.remove_callback(PrinterCallback)
trainer.train()
print(trainer.state.global_step, "steps")
# %% proof
not F.cross_entropy(model.eval()(x).logits, y) < 0.4
