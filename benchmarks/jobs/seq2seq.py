import lightning
import texts
import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer, get_linear_schedule_with_warmup

torch.manual_seed(0)
tokenizer = AutoTokenizer.from_pretrained("google-t5/t5-small")


def collate(rows):
    batch = tokenizer([text for text, _ in rows], padding=True, return_tensors="pt")
    answers = tokenizer([f"{texts.answer(label)}: {text}" for text, label in rows], padding=True, return_tensors="pt")
    return {**batch, "labels": answers["input_ids"].masked_fill(answers["attention_mask"] == 0, -100)}


class Task(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.model = AutoModelForSeq2SeqLM.from_pretrained("google-t5/t5-small").train()

    def training_step(self, batch, index):
        return self.model(**batch).loss

    def configure_optimizers(self):
        optimizer = torch.optim.AdamW(self.parameters(), lr=5e-4)
        return [optimizer], [{"scheduler": get_linear_schedule_with_warmup(optimizer, 6, 24), "interval": "step"}]


task = Task()
loader = torch.utils.data.DataLoader(texts.TRAIN[:48], 4, shuffle=True, collate_fn=collate)
quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
lightning.Trainer(max_epochs=2, **quiet).fit(task, loader)
task.model.save_pretrained("saved")
texts.show_score(AutoModelForSeq2SeqLM.from_pretrained("saved"), **collate(texts.HELD_OUT))
