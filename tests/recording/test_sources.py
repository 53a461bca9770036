"""A report quotes the line that ran."""

import importlib
import linecache
import sys

import pytest
from shell import blamed

import gradwidget

CUT = "loss = nn.Linear(3, 1)(torch.ones(3)).detach()"
MODULE = "def run(net, x):\n    out = net(x).detach()\n    return out\n"
CALL = "edited.run(nn.Linear(3, 1), torch.ones(3)).backward()"


@pytest.mark.parametrize("above", ["", "%%time\n", "%%capture\n"])
def test_only_a_line_end_ends_a_line(shell, above):
    for character in "\u2028\u2029\x85\x0c\x0b\x1c":
        text = f"text = 'pasted{character}words'  # and{character}more\n\x0c\n{CUT}\nloss.backward()"
        location = shell.check(above + text).findings[0].location
        assert (location.line, location.source) == (4 + bool(above), CUT), ascii(character)


def test_comment_above_two_magics_is_counted(shell):
    shell.run(f"# a remark\n%%time\n%%gradcheck --quiet\n{CUT}\nloss.backward()")
    location = gradwidget.last_report().findings[0].location
    assert (location.line, location.source) == (4, CUT)


@pytest.fixture
def module(shell, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (path := tmp_path / "edited.py").write_text(MODULE)
    shell.must_run("import edited")
    yield path
    del sys.modules["edited"]


def notes_of_edits(report):
    return [gap.partition("ran, and ")[2] for gap in report.gaps if "edited.py was edited" in gap]


def test_module_that_was_edited_after_its_import_is_not_quoted(shell, module):
    module.write_text("import os\n" + MODULE)
    report = shell.check(CALL)
    assert (blamed(report), report.findings[0].location.line) == ([("graph-detached", "")], 2)
    assert notes_of_edits(report) == ["its lines cannot be quoted."]


def test_text_that_was_seen_earlier_is_quoted_until_the_module_is_reloaded(shell, module):
    assert notes_of_edits(shell.check(CALL)) == []
    module.write_text(MODULE.replace("out", "result"))
    linecache.checkcache()
    report = shell.check(CALL)
    assert blamed(report) == [("graph-detached", "out = net(x).detach()")]
    assert notes_of_edits(report) == ["its lines are quoted as they were then."]
    importlib.reload(sys.modules["edited"])
    report = shell.check(CALL)
    assert (blamed(report), notes_of_edits(report)) == ([("graph-detached", "result = net(x).detach()")], [])


def test_file_that_is_edited_during_the_run_is_quoted_as_it_was(shell, module):
    report = shell.check(
        f"out = {CALL.removesuffix('.backward()')}\nopen(edited.__file__, 'w').close()\nout.backward()"
    )
    assert blamed(report) == [("graph-detached", "out = net(x).detach()")]


def test_edit_that_leaves_the_running_code_alone_is_no_news(shell, module):
    module.write_text(MODULE + "\n\ndef other():\n    pass\n")
    report = shell.check(CALL)
    assert (blamed(report), notes_of_edits(report)) == ([("graph-detached", "out = net(x).detach()")], [])
