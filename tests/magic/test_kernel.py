"""In a real kernel, a checked cell behaves as it does without the magic."""

import nbformat
import pytest
from magic.cells import BROKEN, CLEARED, GUILTY, HEALTHY, SETUP, UNCLEARED

SAME = {
    "prints": "import sys\nprint('a', end='')\nprint('b', file=sys.stderr)\nprint('c')",
    "last expression": f"{HEALTHY}\n6 * 7",
    "semicolon": f"{HEALTHY}\n6 * 7;",
    "semicolon and comment": "6 * 7;  # hidden",
    "only a string": "'text'",
    "await": f"import asyncio\n{HEALTHY}\nawait asyncio.sleep(0, 'woke')",
    "await that raises": "import asyncio\nawait asyncio.sleep(0)\n1 / 0",
    "shell": "name = 'you'\n!echo hello {name}\nwords = !echo a\nwords",
    "line magics": "here = %pwd\n%env GRADWIDGET_TEST=1\nlen(here) > 0",
    "future import": "from __future__ import generator_stop\n1",
    "blank lines in a string": "text = '''a\n   \n\tb'''\ntext",
    "indented, with a string that is not": "  if True:\n    text = 'a'\n  text",
    "pasted prompts": ">>> total = 0\n>>> for n in range(3):\n...     total += n\n>>> total",
    "magic in a string": "text = '''\n%%gradcheck\n'''\ntext",
    "percent and braces": "f'{5 % 3}' + '$x {x}'",
    "exception": "print('before')\nraise ValueError('mine')\nprint('after')",
    "unknown magic": "print('before')\n%no_such_magic",
    "return outside a function": "print('before')\nreturn 1",
    "another language": "%%sh\necho from sh",
    "clears its output": "from IPython.display import clear_output\nclear_output()\nprint('left')",
}


@pytest.mark.parametrize("body", SAME.values(), ids=SAME)
def test_cell_behaves_as_without_the_magic(kernel, body):
    plain, checked = kernel.run(body), kernel.run(f"%%gradcheck\n{body}")
    assert checked.behaviour == plain.behaviour
    if "!echo" in body and plain.reply["status"] == "error":
        pytest.skip("IPython 7 cannot parse this cell on Python 3.12")
    assert len(checked.reports) == 1


def test_variables_underscore_and_out(kernel):
    names = set(kernel.value("dir()"))
    cell = kernel.run(f"%%gradcheck\n{HEALTHY}\nmade = 5\n'the value'")
    count = cell.reply["execution_count"]
    assert kernel.value(f"_, Out[{count}], made, len(In) - 1") == ("the value", "the value", 5, count + 1)
    assert {name for name in set(kernel.value("dir()")) - names if name[0] != "_"} <= {"out", "loss", "made"}


def test_report_is_one_output_of_html_and_text_after_the_cells_own(kernel):
    cell = kernel.run(f"%%gradcheck\n{HEALTHY}\nprint('mine')\n1")
    assert (len(cell.reports), sorted(cell.shown[-1])) == (1, ["text/html", "text/plain"])
    assert cell.outputs[-1][1]["data"]["text/plain"].startswith("gradcheck: No fault was found")


@pytest.mark.parametrize(
    ("body", "error"),
    [
        (BROKEN, "RuntimeError"),
        ("a = 1\nb = 2\nnet(torch.ones(2, 9))", "RuntimeError"),
        ("a = 1\n\nx[9]", "IndexError"),
    ],
)
def test_exception_shows_once_on_its_line_and_without_our_frames(kernel, body, error):
    cell = kernel.run(f"%%gradcheck\n{body}")
    assert (cell.reply["status"], cell.errors, len(cell.reports)) == ("error", [error], 1)
    assert f"-> 4 {body.splitlines()[-1]}" in cell.traceback
    assert "gradwidget/" not in cell.traceback.replace("gradwidget/.", "")  # a checkout's own environment
    assert cell.traceback.count("-> ") == kernel.run(body).traceback.count("-> ")


def kinds(cell):
    return [
        kind for kind, content in cell.outputs if kind in ("error", "display_data") and not content.get("transient")
    ]


@pytest.mark.parametrize("head", ["%%gradcheck", "%%gradcheck\n%%time", "%%gradcheck\n%%capture", "%gradcheck on"])
def test_report_stands_above_the_traceback_that_it_explains(kernel, head):
    if head == "%gradcheck on":
        kernel.run(head)
    cell = kernel.run(f"{head}\n{BROKEN}".removeprefix("%gradcheck on\n"))
    kernel.run("%gradcheck off")
    assert kinds(cell) == ["display_data", "error", "display_data"]
    assert GUILTY in cell.shown[-1]["text/html"]
    assert "in handle_torch_function" not in cell.traceback


def test_held_traceback_is_still_there_for_the_reply_and_for_tb_and_debug(kernel):
    cell = kernel.run(f"%%gradcheck\n{BROKEN}")
    assert cell.reply["traceback"] == cell.of_kind("error")[0]["traceback"]
    assert "-> 4 loss.backward()" in kernel.run("%tb").traceback
    frames = kernel.value(
        "[each.name for each in __import__('traceback').extract_tb(__import__('sys').last_traceback)]"
    )
    assert frames[2:4] == ["backward", "backward"]  # the tensor's method and autograd's function
    assert kernel.value("get_ipython()._showtraceback.__name__, 'showtraceback' in vars(get_ipython())") == (
        "_showtraceback",
        False,
    )


def test_other_tracebacks_keep_their_place(kernel):
    assert kinds(kernel.run(f"%%gradcheck\n{HEALTHY}\nnett(x)")) == ["error", "display_data"]
    shown_on_the_way = "try:\n    1 / 0\nexcept Exception:\n    get_ipython().showtraceback()"
    assert kinds(kernel.run(f"%%gradcheck\n{shown_on_the_way}\n{BROKEN}")) == ["error", "display_data"] * 2


def test_the_line_below_the_traceback_gives_no_answer_away_under_hints(kernel):
    pointer = kernel.run(f"%%gradcheck --hints\n{BROKEN}").shown[-1]
    assert ("hints are above" in pointer["text/html"], "detach" in str(pointer)) == (True, False)
    assert kinds(kernel.run(f"%%gradcheck --quiet\n{BROKEN}")) == ["error"]


def test_traceback_is_shown_even_if_the_report_is_interrupted(kernel):
    cell = kernel.run(f"""%%gradcheck
from gradwidget.diagnose import assembly
def interrupt(*args, original=assembly.report):
    assembly.report = original
    raise KeyboardInterrupt
assembly.report = interrupt
{BROKEN}""")
    assert (cell.errors, cell.reports) == (["RuntimeError"], [])


def test_exception_stops_run_all(kernel):
    requests = [kernel.client.execute(code) for code in (f"%%gradcheck\n{BROKEN}", "ran_on = True")]
    assert [kernel.reply_to(each)["status"] for each in requests] == ["error", "aborted"]
    while kernel.run("pass").reply["status"] == "aborted":  # some kernels go on aborting for a moment
        pass
    assert not kernel.value("'ran_on' in dir()")


def test_syntax_error_has_its_line_and_runs_nothing(kernel):
    cell = kernel.run("%%gradcheck\nprint('no')\nloss = (1 +* 2)")
    assert (cell.errors, cell.stream("stdout"), cell.reports) == (["SyntaxError"], "", [])
    assert "line 3" in cell.traceback
    assert kernel.run(HEALTHY).reports == []


def test_late_syntax_error_is_not_healthy(kernel):
    assert "SyntaxError" in kernel.run(f"%%gradcheck\n{HEALTHY}\nreturn").reports[0].splitlines()[0]


def test_sys_exit(kernel):
    cell = kernel.run(f"%%gradcheck\nimport sys\n{HEALTHY}\nsys.exit(3)")
    assert cell.errors == ["SystemExit"]
    assert "SystemExit" in cell.reports[0]
    assert "net.weight" in cell.reports[0]


@pytest.mark.parametrize("pause", ["pass", "await asyncio.sleep(0.01)"])
def test_interrupt_ends_the_cell_and_leaves_torch_as_it_was(kernel, pause):
    kernel.run("import asyncio, itertools\noriginal = torch.Tensor.backward")
    loop = f"""\
for step in itertools.count():
    net(x).sum().backward()
    if step == 3:
        print('running', flush=True)
    {pause}"""
    cell = kernel.run(f"%%gradcheck\n{loop}", interrupt_on="running")
    assert cell.errors in (["KeyboardInterrupt"], ["CancelledError"])
    assert cell.reports[0].startswith("gradcheck: Interrupted after")
    assert kernel.value("torch.Tensor.backward is original, torch._C._len_torch_function_stack()") == (True, 0)


@pytest.mark.parametrize(
    "head",
    [
        "%%gradcheck\n%%time",
        "%%time\n%%gradcheck",
        "%%gradcheck\n\n%%time\n\n",
        "\n%%time\n\n%%gradcheck\n!true",
        "%%gradcheck\n%%time\n!true",
        "%%gradcheck\n%%capture",
        "%%capture\n%%gradcheck",
        "%%capture\n%%time\n%%gradcheck",
        "%%gradcheck\n%%capture\n%%time",
    ],
)
def test_stacked_cell_magics_keep_the_cause_and_its_line(kernel, head):
    cell = kernel.run(f"{head}\n{BROKEN}")
    assert cell.errors == ["RuntimeError"]
    assert len(cell.reports) == (not head.startswith("%%capture"))
    assert kernel.location == (cell.label, head.count("\n") + 3, GUILTY)
    assert kernel.value("__import__('gradwidget').last_report().verdict.level") == "error"


@pytest.mark.parametrize("head", ["%%gradcheck\n%%time", "%%time\n%%gradcheck"])
def test_time_prints_its_figures_and_gives_the_value(kernel, head):
    cell = kernel.run(f"{head}\n{HEALTHY}\n6 * 7")
    assert (cell.stream("stdout").count("Wall time"), cell.values) == (1, ["42"])
    assert cell.reports[0].startswith("gradcheck: No fault was found")


@pytest.mark.parametrize(("head", "caught"), [("%%gradcheck\n%%capture got", 0), ("%%capture got\n%%gradcheck", 1)])
def test_capture_takes_what_is_below_it(kernel, head, caught):
    cell = kernel.run(f"{head}\n{HEALTHY}\nprint('mine')")
    assert (cell.stream("stdout"), len(cell.reports)) == ("", 1 - caught)
    assert kernel.value("got.stdout, len(got.outputs)") == ("mine\n", caught)


def test_timeit_above_gives_one_report_of_all_its_rounds(kernel):
    (report,) = kernel.run(f"%%timeit -n 2 -r 2\n%%gradcheck\n{HEALTHY}").reports
    assert "4 steps" in report


def test_run_cell_magic_returns_the_value_and_reports_at_once(kernel):
    body = f"{HEALTHY}\n6 * 7"
    cell = kernel.run(f"got = get_ipython().run_cell_magic('gradcheck', '-o r', {body!r})\ngot, r.verdict.level")
    assert (cell.values, len(cell.reports)) == (["(42, 'healthy')"], 1)


def test_run_cell_magic_raises_once_and_can_be_caught(kernel):
    call = f"get_ipython().run_cell_magic('gradcheck', '', {BROKEN!r})"
    cell = kernel.run(call)
    assert (cell.errors, len(cell.reports)) == (["RuntimeError"], 1)
    assert "-> 4 loss.backward()" in cell.traceback
    assert "check_cell" not in cell.traceback
    assert kernel.location[1:] == (3, GUILTY)
    caught = kernel.run(f"try:\n    {call}\nexcept RuntimeError:\n    print('caught')")
    assert (caught.errors, caught.stream("stdout"), len(caught.reports)) == ([], "caught\n", 1)


def test_notebook_run_by_the_run_magic_reports_on_each_checked_cell(kernel, tmp_path):
    cells = [f"%%gradcheck -o first\n{UNCLEARED}", "level = first.verdict.level", f"%%gradcheck\n{CLEARED}"]
    nbformat.write(nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells))), tmp_path / "a.ipynb")
    cell = kernel.run(f"%run {tmp_path / 'a.ipynb'}")
    assert (cell.errors, len(cell.reports), kernel.value("level")) == ([], 2, "warning")


def test_error_of_a_script_under_the_run_magic_is_explained(kernel, tmp_path):
    (tmp_path / "train.py").write_text(f"{SETUP}\n{BROKEN}\n")
    assert kernel.run(f"%%gradcheck\n%run {tmp_path / 'train.py'}").errors == ["RuntimeError"]
    file, *line = kernel.location
    assert (file.endswith("train.py"), line) == (True, [5, GUILTY])


def test_timed_cells_are_not_taken_for_each_other(kernel):
    define, use = f"%%time\ndef loss_of(out):\n    {GUILTY}\n    return loss", "loss_of(net(x)).backward()"
    kernel.run(define)
    second = kernel.run(f"%%gradcheck\n%%time\na = 1\n%time b = 2\n{use}")
    assert kernel.location == (second.label, 5, use)
    first = kernel.run(f"%%gradcheck\n{define}")
    kernel.run(f"%%gradcheck\n%%time\na = 1\nb = 2\n{use}")
    assert kernel.location == (first.label, 4, GUILTY)
    assert kernel.value("'__call__' not in vars(type(get_ipython().compile))")


def test_silent_request_is_checked_too(kernel):
    kernel.run(f"%%gradcheck -o unheard\n{HEALTHY}", silent=True)
    assert kernel.value("unheard.verdict.level") == "healthy"


def test_cause_in_an_earlier_cell_has_that_cells_number_and_line(kernel):
    first = kernel.run(f"\n\ndef loss_of(out):\n    {GUILTY}\n    return loss")
    kernel.run("%%gradcheck\nloss_of(net(x)).backward()")
    assert kernel.location == (first.label, 4, GUILTY)


def test_lines_are_right_after_reset(kernel):
    kernel.run("%reset -f")
    kernel.run(SETUP)
    first = kernel.run(f"\ndef loss_of(out):\n    {GUILTY}\n    return loss")
    kernel.run("%%gradcheck\nloss_of(net(x)).backward()")
    assert kernel.location == (first.label, 3, GUILTY)


def test_edited_module_is_quoted_as_it_is_now(kernel, tmp_path):
    kernel.run(f"import importlib, sys\nsys.path.append({str(tmp_path)!r})")
    for above in (0, 3):
        (tmp_path / "edited.py").write_text("# note\n" * above + f"def loss_of(out):\n    {GUILTY}\n    return loss\n")
        kernel.run("importlib.invalidate_caches()\nimport edited\nimportlib.reload(edited)")
        kernel.run("%%gradcheck --quiet\ntry:\n    edited.loss_of(net(x)).backward()\nfinally:\n    pass")
        assert kernel.location[1:] == (above + 2, GUILTY)


def test_help_lists_the_options_and_tells_it_from_torchs_gradcheck(kernel):
    (page,) = kernel.run("%%gradcheck?").reply["payload"]
    for words in ("torch.autograd.gradcheck", "-o NAME", "--quiet", "--trace", "--numeric", "--hints", "--ignore"):
        assert words in page["data"]["text/plain"]
    (page,) = kernel.run("%gradcheck?").reply["payload"]
    assert "%gradcheck on" in page["data"]["text/plain"]


def test_name_completes(kernel):
    assert "%%gradcheck" in kernel.reply_to(kernel.client.complete("%%gradc"))["matches"]


def test_widget_by_option_and_by_config(kernel):
    def is_widget(options):
        shown = kernel.run(f"%%gradcheck {options}\n{UNCLEARED}").shown
        return "application/vnd.jupyter.widget-view+json" in shown[-1]

    assert (is_widget(""), is_widget("--widget"), is_widget("--widget --hints")) == (False, True, False)
    kernel.run("%config Gradcheck.widget = True")
    by_config = is_widget("")
    kernel.run("%config Gradcheck.widget = False")
    assert by_config


def test_a_cell_is_known_by_its_id_however_much_it_changed(kernel):
    kernel.run(f"%%gradcheck\n{BROKEN}", cell_id="one")
    assert "Since the last run" not in kernel.run(f"%%gradcheck\n{HEALTHY}\npass", cell_id="other").reports[0]
    assert "fixed: `graph-detached`" in kernel.run(f"%%gradcheck\n{CLEARED}", cell_id="one").reports[0]


@pytest.mark.parametrize(
    ("ids", "is_the_same"),
    [
        ([{"colab": {"cell_id": each}} for each in "ab"], False),
        ([{"colab": {"cell_id": "c"}}] * 2, True),
        ([{"cellId": f"vscode-notebook-cell:/a.ipynb#W{each}"} for each in "01"], False),
        ([{"cellId": f"vscode-notebook-cell:/Interactive-1.interactive#W{each}"} for each in "01"], True),
    ],
    ids=["two in Colab", "one in Colab", "two in VS Code", "VS Code's Interactive Window"],
)
def test_ids_of_other_front_ends(kernel, ids, is_the_same):
    kernel.run(f"%%gradcheck\n{UNCLEARED}", metadata=ids[0])
    (report,) = kernel.run(f"%%gradcheck\n{CLEARED}\npass", metadata=ids[1]).reports
    assert ("fixed: `missing-zero-grad`" in report) == is_the_same
