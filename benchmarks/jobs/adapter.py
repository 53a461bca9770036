import texts
from peft import LoraConfig, PeftModel, get_peft_model
from transformers import AutoModelForSequenceClassification, AutoTokenizer, Trainer, TrainingArguments, set_seed

set_seed(0)
NAME = "distilbert/distilbert-base-uncased"
tokenizer = AutoTokenizer.from_pretrained(NAME)
rows = [{**tokenizer(text), "labels": label} for text, label in texts.TRAIN]
config = LoraConfig(target_modules=["q_lin", "v_lin"], task_type="SEQ_CLS")
model = get_peft_model(AutoModelForSequenceClassification.from_pretrained(NAME), config)
quiet = {"save_strategy": "no", "report_to": "none", "disable_tqdm": True, "label_names": ["labels"]}
arguments = TrainingArguments("out", max_steps=40, learning_rate=1e-3, **quiet)
Trainer(model, arguments, train_dataset=rows, processing_class=tokenizer).train()
model.save_pretrained("saved")
base = AutoModelForSequenceClassification.from_pretrained(NAME)
texts.show_class_score(PeftModel.from_pretrained(base, "saved"), tokenizer)
