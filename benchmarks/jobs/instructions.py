import texts
import torch
from datasets import Dataset
from peft import LoraConfig, PeftModel
from transformers import AutoModelForCausalLM, AutoTokenizer
from trl import SFTConfig, SFTTrainer

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
tokenizer = AutoTokenizer.from_pretrained(NAME)
rows = [{"prompt": f"{text} It is", "completion": f" {texts.answer(label)}."} for text, label in texts.TRAIN]
model = AutoModelForCausalLM.from_pretrained(NAME, dtype=torch.float32)
arguments = SFTConfig(
    "out",
    max_steps=12,
    per_device_train_batch_size=2,
    learning_rate=1e-3,
    max_length=32,
    use_cpu=True,
    bf16=False,
    save_strategy="no",
    report_to="none",
    disable_tqdm=True,
)
config = LoraConfig(task_type="CAUSAL_LM")
trainer = SFTTrainer(model, arguments, train_dataset=Dataset.from_list(rows), peft_config=config)
trainer.train()
trainer.save_model("saved")
texts.show_language_score(PeftModel.from_pretrained(AutoModelForCausalLM.from_pretrained(NAME), "saved"), tokenizer)
