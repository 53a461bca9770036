"""Each rule's own examples, which also make its page in the docs."""

import os
from pathlib import Path

import pytest
import torch
from recording.long_loop import SHOWS_SAVED
from shell import alarms

from gradwidget import sources
from gradwidget.analysis import errors
from gradwidget.data.trace import Trace
from gradwidget.diagnose import assembly, explaining
from gradwidget.rules import all_rules

RULES = [pytest.param(rule, id=code) for code, rule in all_rules().items()]
# The right edit of these examples depends on what their author meant.
WITHOUT_A_PATCH = {
    "autograd-error",
    "batchnorm-stats-mismatch",
    "constant-output",
    "exploding-gradient",
    "fresh-layer-frozen",
    "grad-read-at-wrong-time",
    "hook-without-grad",
    "init-too-large",
    "input-not-in-graph",
    "labels-misaligned",
    "non-differentiable-op",
    "non-finite-loss",
    "not-learning",
    "nothing-requires-grad",
    "outdated-class",
    "overfitting",
    "preprocessing-mismatch",
    "validation-leak",
    "target-leak",
    "vanishing-gradient",
    "wrong-custom-backward",
    "wrong-mask",
}


@pytest.mark.parametrize("rule", RULES)
def test_broken_example_shows_its_code_alone_and_its_patch_repairs_it(shell, rule):
    report = shell.check(rule.program(repaired=False), rule.arguments)
    assert [each.code for each in alarms(report) or report.findings] == [rule.code], report
    patch = report.findings[0].patch
    if SHOWS_SAVED or rule.code != "nan-gradient":  # whose patch depends on the value that was saved
        assert (patch is None) == (rule.code in WITHOUT_A_PATCH)
    if patch:
        repaired = shell.check(
            patch.repaired(cell := patch.rerun[-1], sources.cells()[cell]).partition("\n")[2], rule.arguments
        )
        assert (repaired.error, alarms(repaired)) == (None, []), patch.edits


@pytest.mark.parametrize("rule", RULES)
def test_repaired_example_is_quiet(shell, rule):
    report = shell.check(rule.program(repaired=True), rule.arguments)
    assert report.error is None
    assert not report.findings, report


@pytest.mark.skipif(not torch.__version__.startswith("2.13."), reason="the numbers depend on the version of torch")
@pytest.mark.parametrize("rule", RULES)
def test_text_report_equals_its_snapshot(shell, rule):
    text = str(shell.check(rule.program(repaired=False), rule.arguments)) + "\n"
    snapshot = Path(__file__).parent / "snapshots" / f"{rule.code}.txt"
    if os.environ.get("UPDATE_SNAPSHOTS"):
        snapshot.write_text(text, encoding="utf-8")
    assert text == snapshot.read_text(encoding="utf-8"), "if the change is meant, run `make snapshots`"


@pytest.mark.parametrize("rule", RULES)
def test_stored_trace_gives_the_same_report(shell, rule, tmp_path, monkeypatch):
    report = assembly.report
    monkeypatch.setattr(
        assembly, "report", lambda trace, *rest: trace.store(tmp_path / "trace") or report(trace, *rest)
    )
    live = shell.check(rule.program(repaired=False), rule.arguments)
    assert report(Trace.read(tmp_path / "trace")) == live


def test_every_error_message_leads_to_a_code():
    assert set(errors.ALL) == {message for rule in all_rules().values() for message in rule.messages}


def test_the_docs_page_is_up_to_date():
    page = Path(__file__).parents[2] / "docs" / "diagnoses.md"
    assert page.read_text(encoding="utf-8") == explaining.manual(), "run `make docs`"
