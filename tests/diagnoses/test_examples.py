"""Each rule's own examples, which also make its page in the docs."""

from pathlib import Path

import pytest
from shell import alarms

from gradwidget.analysis import errors
from gradwidget.diagnose import explaining
from gradwidget.rules import all_rules

RULES = [pytest.param(rule, id=code) for code, rule in all_rules().items()]


@pytest.mark.parametrize("rule", RULES)
def test_broken_example_shows_its_code_and_nothing_else(shell, rule):
    report = shell.check(rule.program(repaired=False), rule.arguments)
    assert [each.code for each in alarms(report)] == [rule.code], report


@pytest.mark.parametrize("rule", RULES)
def test_repaired_example_is_quiet(shell, rule):
    report = shell.check(rule.program(repaired=True), rule.arguments)
    assert report.error is None
    assert not report.findings, report


def test_every_error_message_leads_to_a_code():
    assert set(errors.ALL) == {message for rule in all_rules().values() for message in rule.messages}


def test_the_docs_page_is_up_to_date():
    page = Path(__file__).parents[2] / "docs" / "diagnoses.md"
    assert page.read_text(encoding="utf-8") == explaining.manual(), "run `make docs`"
