"""Hugging Face's Trainer and Lightning. `make test-frameworks` installs them; the first run downloads distilgpt2."""

import pytest
from sameness import run
from shell import blamed

pytestmark = pytest.mark.frameworks

TRAINER_SETUP = """\
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM, Trainer, TrainingArguments

base = AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
model = get_peft_model(base, LoraConfig(r=4, target_modules=["c_attn"], fan_in_fan_out=True, task_type="CAUSAL_LM"))
data = [{"input_ids": ids, "labels": ids} for ids in torch.randint(1000, (12, 16))]
arguments = TrainingArguments(
    "scratch", per_device_train_batch_size=2, gradient_accumulation_steps=2, gradient_checkpointing=True, max_steps=3,
    gradient_checkpointing_kwargs={"use_reentrant": REENTRANT}, save_strategy="no", report_to=[], disable_tqdm=True,
    use_cpu=True,
)
trained = [each for each in model.parameters() if each.requires_grad]
del base
"""
TRAINER = """\
class Tuner(Trainer):
    def compute_loss(self, model, inputs, **more):
        logits = model(inputs["input_ids"], use_cache=False).logits
        FAULT
        return F.cross_entropy(logits[:, :-1].flatten(0, 1), inputs["labels"][:, 1:].flatten())
final_loss = Tuner(model, arguments, train_dataset=data).train().training_loss
"""
LIGHTNING_SETUP = """\
import lightning
data = torch.utils.data.DataLoader(list(zip(torch.randn(32, 4), torch.arange(32) % 2)), 8, shuffle=True)
"""
LIGHTNING = """\
class Classifier(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.body, self.head = nn.Sequential(nn.Linear(4, 8), nn.ReLU()), nn.Linear(8, 2)

    def training_step(self, batch, index):
        hidden = self.body(batch[0])
        FAULT
        loss = F.cross_entropy(self.head(hidden), batch[1])
        self.log("loss", loss, on_epoch=True)
        return loss

    def validation_step(self, batch, index):
        self.log("accuracy", (self.head(self.body(batch[0])).argmax(1) == batch[1]).float().mean())

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), lr=0.01)

model = Classifier()
quiet = dict(logger=False, enable_checkpointing=False, enable_progress_bar=False, enable_model_summary=False)
lightning.Trainer(max_epochs=2, accelerator="cpu", accumulate_grad_batches=2, gradient_clip_val=1, **quiet).fit(
    model, data, data
)
trained = list(model.parameters())
"""
RUNS = {
    "trainer": (TRAINER_SETUP.replace("REENTRANT", "False"), TRAINER, "logits = logits.detach()"),
    "trainer, reentrant": (TRAINER_SETUP.replace("REENTRANT", "True"), TRAINER, "logits = logits.detach()"),
    "lightning": (LIGHTNING_SETUP, LIGHTNING, "hidden = hidden.detach()"),
}


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", RUNS)
def test_same_bits_and_no_alarm(name):
    setup, cell, _ = RUNS[name]
    run([setup], cell.replace("FAULT", ""))  # what the first run imports draws random numbers
    (plain, _), (checked, report) = (run([setup], cell.replace("FAULT", ""), options) for options in (None, ""))
    # The Trainer prints its own running time.
    assert [key for key in plain if plain[key] != checked[key] and key != "(printed)"] == []
    assert report.verdict.level == "healthy", report
    assert sum(each.status == "ok" for each in report.parameters) == len(plain["trained"])
    assert all(each.name.startswith("model.") for each in report.parameters), report


@pytest.mark.parametrize("name", RUNS)
def test_planted_bug_is_found_on_the_users_line(name):
    setup, cell, fault = RUNS[name]
    _, report = run([setup], cell.replace("FAULT", fault), "")
    assert blamed(report) == [("graph-detached", fault)], report


@pytest.mark.parametrize(
    ("name", "old", "new", "code"),
    [
        ("trainer", "FAULT", "logits = logits.softmax(-1)", "activation-before-loss"),
        ("lightning", "FAULT", "hidden = hidden.t().reshape(hidden.shape).double()", "dtype-mismatch"),
        ("lightning", "self.head(hidden), batch", "self.head(hidden).log_softmax(0), batch", "wrong-dim"),
        ("lightning", "lr=0.01", "lr=0.0", "learning-rate-too-low"),
    ],
)
def test_mistakes_that_keep_a_model_from_learning_are_found_too(name, old, new, code):
    setup, cell, _ = RUNS[name]
    _, report = run([setup], cell.replace(old, new).replace("FAULT", ""), "")
    ((found, line),) = blamed(report)
    assert (found, new in line) == (code, True), report
