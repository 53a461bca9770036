"""The table, the graph and the curves of long runs, against what the loop itself notes with plain PyTorch."""

import itertools
import math

import pytest
import torch
from views.test_real_runs import overview

import gradwidget
from gradwidget.capture import schedule
from gradwidget.views import layers, text

pytestmark = pytest.mark.slow

NOTES = """\
norms, ratios, losses, rates = {}, {}, {}, {}
def note_norms(step, name, model):
    for key, each in model.named_parameters(prefix=name):
        if each.grad is not None:
            norms[step, key] = each.grad.norm().item()
def update(step, name, model, opt):
    before = {key: each.detach().clone() for key, each in model.named_parameters(prefix=name)}
    rates[step] = [group["lr"] for group in opt.param_groups]
    opt.step()
    for key, each in model.named_parameters(prefix=name):
        ratios[step, key] = ((each.detach() - before[key]).norm() / before[key].norm()).item()
x, y = torch.randn(16, 4), torch.arange(16) % 2
net = nn.Sequential(nn.Linear(4, 8), nn.Tanh(), nn.Linear(8, 2))"""
LOOP = """\
opt = torch.optim.SGD([{{"params": net[0].parameters()}}, {{"params": net[2].parameters(), "lr": 0.3}}], lr=0.1)
rate = torch.optim.lr_scheduler.ExponentialLR(opt, 0.98)
for step in range(1, {steps} + 1):
    for part in range({parts}):
        loss = F.cross_entropy({forward}, y)
        (loss / {parts}).backward()
    losses[step] = loss.item()
    note_norms(step, "net", net)
    nn.utils.clip_grad_norm_(net.parameters(), 0.05)
    update(step, "net", net, opt)
    rate.step()
    opt.zero_grad()"""


@pytest.fixture
def shell(shell, monkeypatch):
    monkeypatch.setattr(schedule, "SMALL_BUDGET", 50)
    monkeypatch.setattr(schedule, "LISTENING", 50)
    shell.must_run(NOTES)
    return shell


def assert_true_to_the_notes(report, notes):
    for row in report.parameters:
        assert row.grad_norm == pytest.approx(notes["norms"][row.step, row.name], rel=1e-4)
        assert row.update_ratio == pytest.approx(notes["ratios"][row.detail_step, row.name], rel=1e-3)
        assert row.history == pytest.approx([notes["norms"][at, row.name] for at in report.history.steps], rel=1e-3)
        assert min(row.step, row.detail_step) > 0.85 * report.history.total_steps


@pytest.mark.parametrize(
    ("steps", "parts", "forward"),
    [
        (20, 1, "net(x)"),
        (70, 1, "net(x)"),
        (20, 3, "net(x)"),
        (20, 1, "torch.utils.checkpoint.checkpoint(net[2], net[:2](x), use_reentrant=True)"),
    ],
    ids=["short", "long", "accumulated", "checkpointed"],
)
def test_numbers_are_from_the_steps_that_they_name_all_through_the_run(shell, steps, parts, forward):
    report, notes = shell.check(LOOP.format(steps=steps, parts=parts, forward=forward)), shell.variables
    assert_true_to_the_notes(report, notes)
    measured = report.history.steps
    assert all(later <= 1.25 * earlier + 1 for earlier, later in itertools.pairwise(measured))
    loss, *rates = report.curves
    assert (loss.name, loss.model, loss.chance) == ("loss", "net", pytest.approx(math.log(2)))
    assert dict(zip(loss.steps, loss.values, strict=True)) == pytest.approx(notes["losses"], rel=1e-4)
    assert [each.name for each in rates] == ["opt, group 0 (net.0)", "opt, group 1 (net.2)"]
    for group, curve in enumerate(rates):
        assert curve.values == pytest.approx([notes["rates"][at][group] for at in loss.steps], rel=1e-4)


def test_a_critic_has_the_norms_of_the_gradient_that_trained_it(shell):
    report = shell.check("""\
maker = nn.Linear(4, 4)
making, judging = (torch.optim.SGD(each.parameters(), lr=0.01) for each in (maker, net))
for step in range(1, 31):
    judging.zero_grad()
    judge_loss = F.cross_entropy(net(torch.cat([x[::2], maker(x[1::2]).detach()])), y.sort().values)
    judge_loss.backward()
    note_norms(step, "net", net)
    update(step, "net", net, judging)
    making.zero_grad()
    maker_loss = F.cross_entropy(net(maker(x)), 0 * y)
    maker_loss.backward()
    note_norms(step, "maker", maker)
    update(step, "maker", maker, making)""")
    assert_true_to_the_notes(report, shell.variables)
    assert [(each.name, each.chance) for each in report.curves[:2]] == [("judge_loss", None), ("maker_loss", None)]


def test_an_update_by_hand_gets_its_curve_and_its_norms(shell):
    report = shell.check("""\
w = torch.ones(4, requires_grad=True)
for step in range(1, 61):
    error = (x @ w).square().mean()
    error.backward()
    losses[step], norms[step] = error.item(), w.grad.norm().item()
    with torch.no_grad():
        w -= 0.02 * w.grad
    w.grad = None""")
    ((row,), (curve,)), notes = (report.parameters, report.curves), shell.variables
    assert (curve.name, curve.values) == ("error", pytest.approx([*notes["losses"].values()], rel=1e-4))
    assert row.history == pytest.approx([notes["norms"][at] for at in report.history.steps], rel=1e-4)
    assert row.step > 50


def test_the_update_of_an_embedding_counts_though_it_moves_few_rows(shell):
    report = shell.check("""\
table = nn.Embedding(3000, 64)
opt = torch.optim.Adam(table.parameters())
table(torch.arange(101, 131)).sum().backward()
update(1, "table", table, opt)""")
    assert report.parameters[0].update_ratio == pytest.approx(shell.variables["ratios"][1, "table.weight"], rel=0.3)


@pytest.mark.parametrize("steps", [10, 30, 43])
def test_a_spare_layer_keeps_its_reason_and_the_graph_its_flow(shell, monkeypatch, steps):
    monkeypatch.setattr(schedule, "BUDGET", 50)  # the last run ends in a step that was measured and not traced
    shell.must_run("net[0].spare = nn.Linear(2, 2)")
    report = shell.check(f"""\
opt = torch.optim.SGD(net.parameters(), lr=0.1)
for step in range({steps}):
    opt.zero_grad()
    F.cross_entropy(net(x), y).backward()
    opt.step()""")
    assert {each.reason for each in report.parameters if "spare" in each.name} == {"never called"}
    operations = [node for node in report.graphs[0].nodes if node.kind == "op"]
    assert {node.flow for node in operations} == {"flows"}
    assert {"net.0", "net.2"} <= {node.module for node in operations}


LOADED = """\
class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding, self.last_layer = nn.Embedding(5, 4, padding_idx=0), nn.Linear(4, 5)
        self.hidden_layers = nn.Sequential(*(nn.Linear(4, 4) for _ in range(3)))
        self.last_layer.bias.std()
    def forward(self, tokens):
        return self.last_layer(self.hidden_layers(self.embedding(tokens)))
with torch.device("meta"):
    tagger = Tagger()
tagger.load_state_dict(Tagger().state_dict(), assign=True)
"""


def test_a_loaded_model_has_no_stand_ins_both_names_of_a_tie_and_its_layers_in_forward_order(shell):
    report = shell.check(f"{LOADED}tagger.last_layer.weight = tagger.embedding.weight\ntagger(y).sum().backward()")
    names = [f"tagger.{name}" for name, _ in shell.variables["tagger"].named_parameters()]
    assert ([each.name for each in report.parameters], report.findings) == (names, ())
    assert "\nembedding.weight = last_layer.weight " in str(report)
    labels = [each.label for each in layers.gradient_flow(report).layers]
    assert labels == ["embedding", *(f"hidden_layers.{at}" for at in range(3)), "last_layer"]


def test_what_trains_leads_and_a_frozen_base_is_one_row_and_one_box(shell):
    report = shell.check(
        f"{LOADED}tagger.requires_grad_(False).last_layer.requires_grad_()\ntagger(y).sum().backward()"
    )
    heading, _, *rows = text.render(report).partition("Trainable: ")[2].partition("\n\n")[0].splitlines()
    assert heading == "25 of 105 values (23.8%), in 2 of 9 tensors. The names begin with `tagger`."
    assert [row.split("  ")[0] for row in rows] == ["last_layer.weight", "last_layer.bias", "the rest of the model"]
    assert [(box.title, box.subtitle) for box in overview(report).boxes[:1]] == [
        ("tagger.hidden_layers", "frozen · 16×4")
    ]


@pytest.mark.frameworks
def test_an_adapter_under_a_trainer(tmp_path):
    import peft
    import transformers

    data = [{"input_ids": ids, "labels": ids} for ids in torch.randint(1000, (48, 8))]
    options = {"save_strategy": "no", "report_to": [], "use_cpu": True, "logging_steps": 1, "max_steps": 12}
    with gradwidget.watch() as watched:
        base = transformers.AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
        model = peft.get_peft_model(base, peft.LoraConfig(target_modules=["c_attn"], fan_in_fan_out=True))
        arguments = transformers.TrainingArguments(
            tmp_path, per_device_train_batch_size=2, gradient_accumulation_steps=2, label_names=["labels"], **options
        )
        trainer = transformers.Trainer(model, arguments, train_dataset=data)
        trainer.train()
    report, logged = watched.report, trainer.state.log_history[:-1]
    assert "Trainable: {:,} of {:,} values".format(*model.get_nb_trainable_parameters()) in str(report)
    assert report.findings == ()
    assert [each.values for each in report.curves] == [
        pytest.approx([each[key] for each in logged], rel=1e-3) for key in ("loss", "learning_rate")
    ]
    totals = [
        math.hypot(*step) for step in zip(*(each.history for each in report.parameters if each.history), strict=True)
    ]
    assert totals == pytest.approx([logged[step - 1]["grad_norm"] for step in report.history.steps], rel=1e-3)
    assert report.history.steps[-1] == 12
    assert any(box.title.endswith("5") and box.turns > 4 and box.flow != "unmeasured" for box in overview(report).boxes)
