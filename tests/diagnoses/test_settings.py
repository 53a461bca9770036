"""Under a library's loop, a finding points at the argument behind it."""

import pytest
from shell import PRELUDE, alarms, fresh_shell

pytestmark = pytest.mark.frameworks
SETUP = """
import argparse
import lightning
from datasets import Dataset
from peft import LoraConfig, get_peft_model
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import HfArgumentParser, LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast, Trainer
from transformers import TrainingArguments, get_linear_schedule_with_warmup
from trl import SFTConfig, SFTTrainer
QUIET = dict(output_dir="out", report_to="none", save_strategy="no", disable_tqdm=True, use_cpu=True)
sizes = dict(vocab_size=32, hidden_size=16, intermediate_size=16, num_hidden_layers=1, num_attention_heads=2)
model = LlamaForCausalLM(LlamaConfig(**sizes))
ids = (torch.randint(30, (64, 1)) + torch.arange(8)) % 30 + 2
rows = [{"input_ids": row, "labels": row} for row in ids]
core = Tokenizer(models.WordLevel({"<pad>": 0, "<end>": 1, **{f"w{i}": i for i in range(2, 32)}}, unk_token="<pad>"))
core.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
tokenizer = PreTrainedTokenizerFast(tokenizer_object=core, pad_token="<pad>", eos_token="<end>")
"""
TRAIN = "\nTrainer(model, arguments, train_dataset=rows).train()"


def first_alarm(*cells, options=""):
    with fresh_shell("%load_ext gradwidget", PRELUDE, SETUP, *cells[:-1]) as shell:
        report = shell.check(cells[-1], options)
    assert report.error is None, report.error
    return next(iter(alarms(report)), None) or report


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def new_lines(finding):
    return [line.strip() for edit in finding.patch.edits for line in edit.new]


def test_a_constant_in_an_earlier_cell_is_edited_where_it_is_written():
    arguments = "WARM_UP = 500\narguments = TrainingArguments(max_steps=20, warmup_steps=WARM_UP, **QUIET)"
    assert new_lines(first_alarm(arguments, TRAIN)) == ["WARM_UP = 2"]


def test_an_option_is_named_and_not_patched():
    cell = "parser = argparse.ArgumentParser()\nparser.add_argument('--warm-up', type=int)\n"
    cell += "given = parser.parse_args(['--warm-up', '500'])\n"
    finding = first_alarm(
        cell + "arguments = TrainingArguments(max_steps=20, warmup_steps=given.warm_up, **QUIET)" + TRAIN
    )
    assert "from the option `--warm-up`" in finding.what
    assert finding.patch is None


def test_a_setting_that_the_source_does_not_hold_is_named():
    cell = "(arguments,) = HfArgumentParser(TrainingArguments).parse_dict(dict(QUIET, max_steps=20, warmup_steps=500))"
    assert "`warmup_steps` has its value from a command line, a file" in first_alarm(cell + TRAIN).what


@pytest.mark.parametrize(("planned", "severity"), [(5000, "note"), (100, "warning")])
def test_a_run_that_is_cut_short_is_judged_by_its_planned_length(planned, severity):
    found = first_alarm(
        f"arguments = TrainingArguments(max_steps={planned}, warmup_steps=500, **QUIET)" + TRAIN, options="--steps 5"
    )
    finding = found.findings[0] if severity == "note" else found
    assert (finding.code, finding.severity) == ("learning-rate-too-low", severity)


@pytest.mark.parametrize(
    ("returned", "repaired"),
    [
        ("[opt], [schedule]", '[opt], [{"scheduler": schedule, "interval": "step"}]'),
        (
            '{"optimizer": opt, "lr_scheduler": {"scheduler": schedule}}',
            '{"optimizer": opt, "lr_scheduler": {"interval": "step", "scheduler": schedule}}',
        ),
    ],
)
def test_lightning_is_told_to_step_its_schedule_at_every_step(returned, repaired):
    cell = """
class Task(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.model = model

    def training_step(self, batch, index):
        return self.model(**batch).loss

    def configure_optimizers(self):
        opt = torch.optim.AdamW(self.parameters(), lr=0.01)
        schedule = get_linear_schedule_with_warmup(opt, 4, 16)
        return RETURNED

quiet = dict(logger=False, enable_checkpointing=False, enable_progress_bar=False, accelerator="cpu")
lightning.Trainer(max_epochs=2, **quiet).fit(Task(), torch.utils.data.DataLoader(rows, 8))"""
    assert new_lines(first_alarm(cell.replace("RETURNED", returned), options="--steps 3")) == [f"return {repaired}"]
    assert not alarms(first_alarm(cell.replace("RETURNED", repaired)))


@pytest.mark.parametrize("more", ["", "gradient_accumulation_steps=2,", "gradient_checkpointing=False,"])
def test_labels_are_checked_through_a_chunked_loss(more):
    cell = f"""
data = Dataset.from_dict({{"input_ids": ids[:, :-1].tolist(), "labels": ids[:, 1:].tolist()}})
arguments = SFTConfig(max_steps=4, bf16=False, {more} **QUIET)
SFTTrainer(model, arguments, train_dataset=data, processing_class=tokenizer).train()"""
    assert first_alarm(cell).code == "labels-misaligned"


def test_a_version_that_is_not_known_falls_back_on_the_general_rules(monkeypatch):
    from gradwidget.integrations import transformers

    monkeypatch.setattr(transformers, "settings", lambda found: found.renamed_in_this_version)
    finding = first_alarm("arguments = TrainingArguments(max_steps=20, warmup_steps=500, **QUIET)" + TRAIN)
    assert finding.code == "learning-rate-too-low"


def test_float16_weights_are_blamed_and_not_the_rate():
    setup = """from transformers import DistilBertConfig, DistilBertForSequenceClassification as Classifier
Classifier(DistilBertConfig(vocab_size=50, dim=16, n_layers=1, n_heads=2, hidden_dim=16)).save_pretrained("tiny")
rows = [{"input_ids": torch.randint(1, 50, (8,)), "labels": at % 2} for at in range(64)]"""
    cell = """model = Classifier.from_pretrained("tiny", dtype="float16")
arguments = TrainingArguments(max_steps=20, warmup_steps=3, **QUIET)"""
    finding = first_alarm(setup, cell + TRAIN + '\nagain = Classifier.from_pretrained("tiny")')
    assert new_lines(finding) == ['model = Classifier.from_pretrained("tiny", dtype=torch.float32)']


def test_a_short_warm_up_does_not_hide_a_rate_that_is_far_too_low():
    cell = "arguments = TrainingArguments(max_steps=30, warmup_steps=3, learning_rate=5e-9, **QUIET)"
    finding = first_alarm(cell + TRAIN, options="--experiments off")
    assert (finding.code, finding.location.source) == ("learning-rate-too-low", cell)
    assert "schedule" not in finding.fix
