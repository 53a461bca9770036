import texts
from transformers import AutoModelForSequenceClassification, AutoTokenizer, Trainer, TrainingArguments, set_seed

set_seed(0)
NAME = "distilbert/distilbert-base-uncased"
tokenizer = AutoTokenizer.from_pretrained(NAME)
rows = [{**tokenizer(text), "labels": label} for text, label in texts.TRAIN]
model = AutoModelForSequenceClassification.from_pretrained(NAME)
arguments = TrainingArguments(
    "out",
    max_steps=30,
    learning_rate=5e-5,
    warmup_steps=3,
    save_strategy="no",
    report_to="none",
    disable_tqdm=True,
)
Trainer(model, arguments, train_dataset=rows, processing_class=tokenizer).train()
model.save_pretrained("saved")
texts.show_class_score(AutoModelForSequenceClassification.from_pretrained("saved"), tokenizer)
