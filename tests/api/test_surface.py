"""The public surface that docs/api.md promises. It may grow; a removal or a rename fails here."""

import inspect
from functools import reduce
from pathlib import Path

import pytest

import gradwidget
from gradwidget.rules import all_rules

# Positional arguments in order, then after `*` those by keyword; `=` marks one that may be left out.
CALLS = {
    "watch": "* trace= numeric= ignore= steps= library= experiments=",
    "last_report": "",
    "load": "path",
    "make_dot": "tensor params= * show_attrs= show_saved=",
    "overfit": "model batch loss_fn= * samples= steps= learning_rates= loss_below= progress=",
    "check_exercise": "name * gradients= trains= steps= loss_below= fits= error_below= goals= allow=",
    "Report.to_dict": "self",
    "Report.save": "self path",
    "Report.plot": "self",
    "Report.widget": "self",
    "Report.assert_healthy": "self ignore=",
    "widgets.Findings.__init__": "self report=",
    "widgets.ParameterTable.__init__": "self report=",
    "widgets.Training.__init__": "self report=",
    "widgets.GraphView.__init__": "self report=",
    "widgets.LossTerms.__init__": "self report=",
    "widgets.GradientFlow.__init__": "self report=",
}
FIELDS = {
    "report": "verdict findings parameters terms gaps error silenced changes versions experiments",
    "verdict": "level text note",
    "finding": "code severity title location what why fix step parameters patch",
    "location": "file line source function guessed",
    "parameter": "name shape status reason grad_norm origin",
}
CODES = """
autograd-error exploding-gradient grad-mode-off grad-read-at-wrong-time graph-detached graph-kept-alive graph-reused
hook-without-grad inplace-on-leaf input-not-in-graph integer-requires-grad missing-create-graph missing-zero-grad
nan-gradient needs-detach non-differentiable-op non-leaf-grad non-scalar-backward not-in-optimizer not-learning
nothing-requires-grad saved-tensor-modified state-carried-over step-order symmetric-init unused-parameter
vanishing-gradient wrong-custom-backward zero-gradient zero-second-derivative
activation-before-loss dtype-mismatch learning-rate-too-high learning-rate-too-low loss-broadcast loss-rises
missing-nonlinearity non-finite-loss reset-every-step samples-mixed shape-mismatch unscaled-input weights-not-updated
wrong-dim wrong-loss-input wrong-train-mode target-leak wrong-mask
batchnorm-stats-mismatch constant-output copy-is-alias data-not-shuffled fresh-layer-frozen init-too-large
labels-misaligned outdated-class output-range-mismatch overfitting preprocessing-mismatch validation-leak
weights-not-loaded wrong-metric
"""
CELLS = [
    "%%gradcheck -o a --trace auto --numeric --widget --quiet --hints --ignore graph-reused\npass",
    "%%gradcheck --output b --trace all --steps 2 --experiments off\npass",
    *("%gradcheck", "%gradcheck on", "%gradcheck off", "%gradcheck explain", "%gradcheck explain graph-reused"),
]


@pytest.mark.parametrize(("name", "promised"), CALLS.items(), ids=CALLS)
def test_calls_that_worked_still_work(name, promised):
    assert name.partition(".")[0] in dir(gradwidget)
    signature = inspect.signature(reduce(getattr, name.split("."), gradwidget))
    positional, _, by_keyword = (part.replace("=", "").split() for part in promised.partition("*"))
    required = [word for word in promised.split() if word[-1] not in "=*"]
    assert list(signature.bind(*positional).arguments) == positional
    signature.bind(**dict.fromkeys(positional + by_keyword))
    signature.bind(*required)


def test_every_exported_name_is_pinned_here():
    assert set(gradwidget.__all__) == {name.partition(".")[0] for name in CALLS} - {"widgets"}
    with pytest.raises(AttributeError, match="no attribute 'wach'"):
        _ = gradwidget.wach


def test_fields():
    report = gradwidget.load(Path(__file__).parent / "saved" / "schema-1.json")
    finding = report.findings[0]
    owners = (report, report.verdict, finding, finding.location, report.parameters[0])
    for owner, names in zip(owners, FIELDS.values(), strict=True):
        assert set(names.split()) <= set(dir(owner))


def test_codes():
    assert set(CODES.split()) <= set(all_rules())


def test_magics_options_and_settings(shell):
    assert [shell.run(cell).error for cell in CELLS] == [None] * len(CELLS)
    assert {"ignore", "widget", "library"} <= set(
        shell.ipython.magics_manager.registry["Gradcheck"].trait_names(config=True)
    )
