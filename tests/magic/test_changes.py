"""The line on what was fixed since the cell last ran."""

from magic.cells import BROKEN, CLEARED, HEALTHY, UNCLEARED

CUT = CLEARED.replace("net(x)", "net(x).detach()")


def changes(shell, *cells):
    prefix = "Since the last run of this cell, "
    return [(shell.check(cell).changes or "").removeprefix(prefix) for cell in cells]


def test_fixed_and_new(shell):
    assert changes(shell, CUT, UNCLEARED, CLEARED, CLEARED, UNCLEARED) == [
        "",
        "fixed: `graph-detached`; new: `missing-zero-grad`.",
        "fixed: `missing-zero-grad`.",
        "",
        "new: `missing-zero-grad`.",
    ]


def test_still_there_is_said_only_after_an_edit(shell):
    edited = UNCLEARED.replace("0.01", "0.02")
    assert changes(shell, UNCLEARED, UNCLEARED, edited) == ["", "", "still there: `missing-zero-grad`."]


def test_fix_in_another_cell_counts(shell):
    shell.must_run("def loss_of(out): return out.detach().sum()")
    shell.check("loss_of(net(x)).backward()")
    shell.must_run("def loss_of(out): return out.sum()")
    assert changes(shell, "loss_of(net(x)).backward()") == ["fixed: `graph-detached`."]


def test_another_cell_fixes_nothing(shell):
    assert changes(shell, BROKEN, CLEARED, HEALTHY) == ["", "", "fixed: `graph-detached`."]


def test_run_that_proves_nothing_fixes_nothing(shell):
    no_backward, typo = UNCLEARED.replace("loss.backward()", "pass"), UNCLEARED.replace("net(x)", "nett(x)")
    one_step = UNCLEARED.replace("range(3)", "range(1)")
    assert "missing-zero-grad" not in "".join(changes(shell, UNCLEARED, no_backward, typo, one_step, CUT))
    assert changes(shell, CLEARED) == ["fixed: `graph-detached`, `missing-zero-grad`."]


def test_silencing_is_no_fix(shell):
    shell.check(UNCLEARED)
    assert shell.check(UNCLEARED, "--ignore missing-zero-grad").changes is None


def test_copy_of_the_loop_for_another_model_fixes_nothing(shell):
    shell.must_run("twin = nn.Linear(x.shape[1], 1)")
    assert changes(shell, UNCLEARED, CLEARED.replace("net", "twin")) == ["", ""]


def test_warning_that_became_a_note_is_not_fixed(shell):
    shell.must_run("head = nn.Linear(1, 1); both = torch.optim.SGD([*net.parameters(), *head.parameters()], lr=0.01)")
    loop = "for step in range(9):\n    both.zero_grad()\n    out = net(x)\n{}    out.sum().backward()\n    both.step()"
    assert shell.check(loop.format("")).verdict.level == "warning"
    report = shell.check(loop.format("    if step > 5: out = head(out)\n"), "--steps 3")
    assert ([each.severity for each in report.findings], report.changes) == (["note"], None)
