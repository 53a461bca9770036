"""`check_exercise` as a teacher meets it. test_lessons.py has the learner's side."""

import pytest

from gradwidget import check_exercise

CELL = """%%gradcheck --quiet -o fit
net = nn.Linear(2, 1)
optimizer = torch.optim.SGD(net.parameters(), lr=0.1)
x = torch.randn(16, 2)
for _ in range(5):
    optimizer.zero_grad()
    loss = (net(x) - x[:, :1]).square().mean()
    loss.backward()
    optimizer.step()
"""


def said(name="fit", **options):
    return " ".join(check_exercise(name, **{"trains": "net", **options}).missing)


def test_it_asks_for_the_exercise_to_be_run_first(shell):
    assert "Run the exercise first" in said()
    shell.must_run(CELL.replace("-o fit", "-o fitted"))
    assert "Run the exercise first" in said()


@pytest.mark.parametrize("option", ["-o fit", "-ofit", "--output fit", "--output=fit", "-o fit --hints  # mine"])
def test_every_spelling_of_the_name_works(shell, option):
    shell.must_run(CELL.replace("-o fit", option))
    assert said() == ""


@pytest.mark.parametrize(
    ("later", "words"),
    [
        ("fit = None", "Run the exercise again"),
        (CELL + "for for", "syntax error"),
        (CELL + "return", "Not solved"),
        (CELL + "1 / 0", "still raises `ZeroDivisionError`"),
    ],
    ids=["name reused", "syntax error", "compile error", "other error"],
)
def test_an_earlier_success_does_not_count(shell, later, words):
    shell.must_run(CELL)
    assert check_exercise("fit", trains="net")
    shell.run(later)
    assert words in repr(check_exercise("fit", trains="net"))


def test_each_condition_says_what_is_missing(shell):
    shell.must_run(CELL)
    assert said(steps=5, loss_below=100, goals={"Yes.": lambda: True}) == ""
    assert said(steps=6) == "Only 5 steps ran; the exercise needs 6."
    assert said(loss_below=1e-9).endswith("it should be below 1e-09.")
    assert said(goals={"One.": lambda: False, "Two.": lambda: True}) == "One."
    assert "ZeroDivisionError" in said(goals={"One.": lambda: 1 / 0})
    assert "`ne` is not among" in said(trains="ne")


def test_a_negative_loss_is_not_a_low_error(shell):
    shell.must_run(CELL.replace(".square()", "").replace("lr=0.1", "lr=1"))
    assert "does not measure the error" in said(loss_below=0.01)
    assert said(loss_below=-1) == ""


def test_fits_compares_the_predictions_with_the_answers(shell):
    shell.must_run(CELL)
    x = shell.variables["x"]
    assert said(fits=lambda: (x[:, :1], x[:, 0] + 0.05)) == ""
    assert said(fits=lambda: (x, x + 2), error_below=3).endswith("error is 4; it should be below 3.")
    assert "error is NaN" in said(fits=lambda: (x, x * float("nan")))
    assert "shape [16, 2], and the answers [16, 1]" in said(fits=lambda: (x, x[:, :1]))
    assert "raised IndexError" in said(fits=lambda: (x[99], x))


@pytest.mark.parametrize("bound", [100, 1e-9])
def test_a_check_says_the_same_after_another_exercise(shell, bound):
    check = f'check_exercise("fit", trains="net", fits=lambda: (net(x), x[:, 0]), error_below={bound})'
    other = CELL.replace("-o fit", "-o other")
    shell.must_run("from gradwidget import check_exercise", CELL, "%%gradcheck --quiet\nunrelated = 1")
    first = shell.run(check).value
    assert bool(first) == (bound == 100)
    shell.must_run(other.replace("range(5)", "range(50)"))
    assert shell.run(check).value == first
    shell.must_run(CELL, other)
    assert "A later cell has replaced `net` and `x`" in repr(shell.run(check).value)


@pytest.mark.parametrize(
    ("line", "is_a_shortcut"),
    [
        ("print(net.weight.data, net.bias.data[0].abs())", False),
        ("class Points:\n    def __init__(self): self.data = []", False),
        ("net.bias.data += 1", True),
        ("net.bias.data[0] = 1", True),
        ("net.bias.data = torch.ones(1)", True),
        ("net.weight.data[0].add_(1)", True),
    ],
)
def test_data_may_be_read_but_not_written(shell, line, is_a_shortcut):
    shell.must_run(CELL + line)
    assert ("`.data`" in said()) == is_a_shortcut


def test_trains_asks_for_more_than_gradients(shell):
    shell.must_run("%%gradcheck --quiet -o fit\nnet = nn.Linear(2, 1)\nnet(torch.ones(2)).backward()")
    assert check_exercise("fit", gradients="net")
    assert "no optimizer step changes it" in said()


def test_a_fit_that_converged_exactly_counts_as_trained(shell):
    shell.must_run(CELL.replace("torch.randn(16, 2)", "torch.eye(2)").replace("range(5)", "range(600)"))
    assert shell.variables["loss"] < 1e-12
    assert said() == ""


def test_a_shortcut_counts_only_where_it_is_used_and_not_allowed(shell):
    shell.must_run(CELL.replace("backward()", "backward(retain_graph=True)"))
    assert "retain_graph" in said()
    assert said(allow="retain_graph") == ""
    shell.must_run(CELL.replace("backward()", "backward(retain_graph=False)  # .data") + "torch.utils.data.Dataset;")
    assert said() == ""


def test_a_goal_is_shown_as_text_and_not_as_markup(shell):
    shell.must_run(CELL)
    markup = check_exercise("fit", trains="net", goals={"<i>Keep</i> `a < b`": lambda: False})._repr_html_()
    assert "&lt;i&gt;Keep&lt;/i&gt; <code>a &lt; b</code>" in markup


@pytest.mark.parametrize(
    ("name", "options", "error", "words"),
    [
        (object(), {"trains": "net"}, TypeError, "as a string"),
        ("fit", {}, ValueError, "name what must learn"),
        ("fit", {"trains": [object()]}, TypeError, "names as strings"),
        ("fit", {"trains": "net", "allow": "detach"}, ValueError, "allow takes"),
        ("fit", {"trains": "net", "goals": {"Fit.": True}}, TypeError, "must be a function"),
        ("fit", {"trains": "net", "goals": [lambda: True]}, TypeError, "must be a function"),
        ("fit", {"trains": "net", "fits": (1, 2)}, TypeError, "must be a function"),
        ("fit", {"trains": "net"}, RuntimeError, "needs IPython"),
    ],
)
def test_a_mistake_of_the_teachers_raises(name, options, error, words):
    with pytest.raises(error, match=words):
        check_exercise(name, **options)
