"""The options, silencing, cells as people type them, and the messages for bad input."""

import pytest
from bs4 import BeautifulSoup
from IPython.core.error import UsageError
from magic.cells import BROKEN, GUILTY, HEALTHY, UNCLEARED, codes

import gradwidget


def indented(body, by):
    return "".join(by + line for line in body.splitlines(keepends=True))


@pytest.mark.parametrize(
    ("option", "name"),
    [
        ("-o r", "r"),
        ("-or", "r"),
        ("--output=r", "r"),
        ("-o 'r'", "r"),
        ("-o 報告  # note", "報告"),
        ("-o \u00b5", "\u00b5"),
    ],
)
def test_output_names_the_report_also_when_the_cell_raises(shell, option, name):
    assert isinstance(shell.run(f"%%gradcheck {option}\n{BROKEN}").error, RuntimeError)
    assert shell.run(name).value is gradwidget.last_report()
    assert codes(gradwidget.last_report()) == ["graph-detached"]


def test_quiet_shows_nothing_and_keeps_the_report(shell):
    ran = shell.run(f"%%gradcheck --quiet\n{UNCLEARED}")
    assert (ran.shown, ran.printed, ran.stderr) == ([], "", "")
    assert codes(gradwidget.last_report()) == ["missing-zero-grad"]


def test_hints_hold_back_the_cause_also_on_a_second_try(shell):
    for body in (BROKEN, f"{BROKEN}\nprint('tried')"):
        (shown,) = shell.run(f"%%gradcheck --hints\n{body}").shown
        assert "does not require grad" in shown["text/plain"]
        assert "detach" not in shown["text/plain"]
        page = BeautifulSoup(shown["text/html"], "html.parser")
        for closed in page.select("details, script, style"):
            closed.extract()
        assert "detach" not in page.get_text()
    assert GUILTY in str(gradwidget.last_report())


def test_widget_falls_back_where_there_is_no_kernel(shell):
    (shown,) = shell.run(f"%%gradcheck --widget\n{UNCLEARED}").shown
    assert "missing-zero-grad" in shown["text/plain"]


def test_numeric_checks_a_custom_function(shell):
    cell = """\
class Cube(torch.autograd.Function):
    @staticmethod
    def forward(ctx, value):
        ctx.save_for_backward(value)
        return value ** 3
    @staticmethod
    def backward(ctx, grad):
        return grad * 2 * ctx.saved_tensors[0] ** 2
Cube.apply(net(x)).sum().backward()"""
    assert (codes(shell.check(cell)), codes(shell.check(cell, "--numeric"))) == ([], ["wrong-custom-backward"])


def test_trace_all_traces_every_step(shell, monkeypatch):
    monkeypatch.setattr("gradwidget.capture.schedule.BUDGET", 50)
    cell = "for step in range(100):\n    net(x).sum().backward()"
    assert "`--trace all`" in "".join(shell.check(cell).gaps)
    assert "`--trace all`" not in "".join(shell.check(cell, "--trace all").gaps)


@pytest.mark.parametrize(
    "options",
    [
        "--ignore missing-zero-grad",
        "--ignore='missing-zero-grad'",
        "--ignore graph-detached,missing-zero-grad",
        "--ignore graph-detached, missing-zero-grad",
        '--ignore "graph-detached missing-zero-grad"',
        "--ignore missing-zero-grad --ignore graph-detached",
    ],
)
def test_ignore_silences_and_counts(shell, options):
    report = shell.check(UNCLEARED, options)
    assert (codes(report), report.silenced) == ([], ("missing-zero-grad",))
    assert "silenced: 1 (missing-zero-grad)" in str(report)
    assert codes(shell.check(UNCLEARED)) == ["missing-zero-grad"]


def test_ignoring_one_code_leaves_the_others(shell):
    report = shell.check(UNCLEARED, "--ignore graph-detached")
    assert (codes(report), report.silenced) == (["missing-zero-grad"], ())


def test_silenced_error_is_still_raised_and_not_healthy(shell):
    assert isinstance(shell.run(f"%%gradcheck --ignore graph-detached\n{BROKEN}").error, RuntimeError)
    assert (gradwidget.last_report().verdict.level, gradwidget.last_report().findings) == ("unknown", ())


@pytest.mark.parametrize("value", ["['missing-zero-grad']", "'missing-zero-grad'", "'graph-reused, missing-zero-grad'"])
def test_config_silences_until_it_is_reset(shell, value):
    shell.must_run(f"%config Gradcheck.ignore = {value}")
    assert shell.check(UNCLEARED, "--ignore graph-detached").silenced == ("missing-zero-grad",)
    shell.must_run("%config Gradcheck.ignore = []")
    assert codes(shell.check(UNCLEARED)) == ["missing-zero-grad"]


def test_mistyped_config_is_refused_at_once_and_spoils_no_cell(shell, caplog):
    shell.run("%config Gradcheck.ignore = ['missing-zerograd']")
    assert "Did you mean missing-zero-grad?" in caplog.text
    assert codes(shell.check(UNCLEARED)) == ["missing-zero-grad"]


@pytest.mark.parametrize(
    ("comment", "silenced"),
    [
        ("# gradcheck: ignore[missing-zero-grad]", True),
        ("#gradcheck:ignore[graph-reused, missing-zero-grad] on purpose", True),
        ("# gradcheck: ignore[graph-reused]", False),
        ("# gradcheck: ignore", False),
    ],
)
def test_comment_silences_its_code_on_its_line(shell, comment, silenced):
    line = shell.check(UNCLEARED).findings[0].location.source
    report = shell.check(UNCLEARED.replace(line, f"{line}  {comment}"))
    assert (bool(report.silenced), bool(codes(report))) == (silenced, not silenced)


def test_comment_on_another_line_silences_nothing(shell):
    assert codes(shell.check(f"a = 1  # gradcheck: ignore[missing-zero-grad]\n{UNCLEARED}")) == ["missing-zero-grad"]


TYPED = {
    "blank lines above": (f"\n  \n%%gradcheck\n{BROKEN}", 5),
    "comments above": (f"# train\n\n  # it\n%%gradcheck\n# below\n{BROKEN}", 7),
    "Colab's title": (f"#@title Train {{ display-mode: 'form' }}\n%%gradcheck\n{BROKEN}", 4),
    "no-break spaces": (f"%%gradcheck\xa0--trace\xa0all\n{BROKEN}", 3),
    "blank lines below": (f"%%gradcheck\n\n\n{BROKEN}\n\n\n", 5),
    "CRLF": (f"\n%%gradcheck --trace all\n\n{BROKEN}\n".replace("\n", "\r\n"), 5),
    "tabs": (f"%%gradcheck\t--trace\tall\t\nif True:\n{indented(BROKEN, chr(9))}", 4),
    "indented body": (f"%%gradcheck\n\n{indented(BROKEN, '    ')}", 4),
    "body indented by a tab": (f"%%gradcheck\n{indented(BROKEN, chr(9))}", 3),
    "all indented": (indented(f"%%gradcheck\n{BROKEN}", "  "), 3),
    "comment on the line": (f"%%gradcheck  # it's broken\n{BROKEN}", 3),
    "comment with no space": (f"%%gradcheck# why?\n{BROKEN}", 3),
    "comment below": (f"%%gradcheck\n# step 1\n{BROKEN}", 4),
    "other magics": (f"%%gradcheck\n%precision 3\n!true\n{BROKEN}", 5),
    "pasted prompts": (f"%%gradcheck\n{indented(BROKEN, '>>> ')}", 3),
    "twice": (f"%%gradcheck\n%%gradcheck\n{BROKEN}", 4),
}


@pytest.mark.parametrize(("cell", "line"), TYPED.values(), ids=TYPED)
def test_cell_as_people_type_it(shell, cell, line):
    ran = shell.run(cell)
    assert (type(ran.error), len(ran.shown)) == (RuntimeError, 1)
    (finding,) = gradwidget.last_report().findings
    assert (finding.code, finding.location.line) == ("graph-detached", line)
    assert finding.location.source == cell.splitlines()[line - 1]
    assert "get_ipython" not in ran.shown[0]["text/html"]


def test_names_that_are_not_ascii(shell):
    report = shell.check(
        "réseau = nn.Linear(3, 1)\n出力 = réseau(x)\né = 'é'; 損失 = 出力.detach().sum()\n損失.backward()"
    )
    assert (report.findings[0].location.line, report.parameters[0].name) == (4, "réseau.weight")
    assert "出力" in report.findings[0].title + report.findings[0].what + report.findings[0].fix


BAD = {
    "%load_ext gradwidget\n%%gradcheck -o r\nran = 1": "must be the first line",
    "%%gradcheck": "no code to check",
    "%%gradcheck -o r\n  \n": "no code to check",
    "%%gradcheck\n# to do": "no code to check",
    "%%gradcheck --verbose\nran = 1": "unrecognized arguments: --verbose. `%%gradcheck?` lists the options",
    "%%gradcheck --trace some\nran = 1": "invalid choice: 'some'",
    "%%gradcheck -o\nran = 1": "expected one argument",
    "%%gradcheck -o 1st\nran = 1": "'1st' is not one",
    "%%gradcheck -o class\nran = 1": "'class' is not one",
    "%%gradcheck -o 'r\nran = 1": "quotation",
    "%%gradcheck --ignore graph-detach\nran = 1": "Did you mean graph-detached? `",
    "%%gradcheck on": "write %gradcheck on (one percent sign)",
    "%%gradcheck explain graph-reused": "write %gradcheck explain graph-reused",
    "%gradcheck -o r\nran = 1": "two percent signs",
    "%gradcheck explain graph-detach": "Did you mean graph-detached?",
    "get_ipython().run_cell_magic('gradcheck', '--verbose', 'ran = 1')": "unrecognized arguments",
}


@pytest.mark.parametrize(("cell", "words"), BAD.items())
def test_bad_input_is_named_and_runs_nothing(shell, cell, words):
    ran = shell.run(cell)
    assert isinstance(ran.error, UsageError)
    assert words in ran.stderr
    assert ("ran" in shell.variables, ran.shown) == (False, [])
    assert shell.check(HEALTHY).verdict.level == "healthy"


def test_cell_with_no_backward_says_so_and_lists_what_it_used(shell):
    shell.must_run("other = nn.Linear(2, 2)")
    report = shell.check("out = net(x)")
    assert (report.verdict.level, report.findings) == ("unknown", ())
    assert "No backward pass" in report.verdict.text
    assert [(each.name, each.status) for each in report.parameters] == [("net.weight", "none"), ("net.bias", "none")]
    assert "no backward" in report.parameters[0].reason


def test_error_that_the_cell_handled_in_a_nested_cell_is_not_its_own(shell):
    assert (
        shell.check(f"get_ipython().run_cell('1 / 0')\nget_ipython().run_cell('')\n{HEALTHY}").verdict.level
        == "healthy"
    )
