import texts
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, get_linear_schedule_with_warmup

torch.manual_seed(0)
tokenizer = AutoTokenizer.from_pretrained("distilbert/distilgpt2")
tokenizer.pad_token = tokenizer.eos_token
rows = [f"{text} It is {texts.answer(label)}.{tokenizer.eos_token}" for text, label in texts.TRAIN[:32]]
model = AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
model.train()
optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4)
schedule = get_linear_schedule_with_warmup(optimizer, 2, 24)
for _ in range(3):
    for start in range(0, len(rows), 4):
        batch = tokenizer(rows[start : start + 4], padding=True, return_tensors="pt")
        ids, mask = batch["input_ids"], batch["attention_mask"]
        labels = ids.masked_fill(mask == 0, -100)
        model(ids, attention_mask=mask, labels=labels).loss.backward()
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
model.save_pretrained("saved")
texts.show_language_score(AutoModelForCausalLM.from_pretrained("saved"), tokenizer)
