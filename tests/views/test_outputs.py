"""The HTML output without a browser, the saved formats and the figures."""

import io
import subprocess
import sys
from dataclasses import replace
from xml.etree import ElementTree

import pygraphviz
import pytest
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt
from views import samples

from gradwidget.data.patch import Edit, Patch
from gradwidget.data.schema import History, Parameter, ReportData, Verdict
from gradwidget.views import diff, export, html, layers, plot, text, training

EMPTY = ReportData(Verdict("unknown", "No backward pass ran."))


def readable(markup):
    return " ".join(BeautifulSoup(markup, "html.parser").get_text().split())


def svg_texts(report):
    drawing = ElementTree.fromstring(export.FORMATS[".svg"](report))
    return [element.text for element in drawing.iter("{http://www.w3.org/2000/svg}text")]


def exploding():
    histories = [(1.0, 1e200, "inf", "nan"), (0.0, 0.0, 0.0, 0.0), (None, 1e-300, 1.0, 2.0), ()]
    statuses = ["non-finite", "zero", "ok", "frozen"]
    parameters = tuple(
        Parameter(status, (2,), status, history=history) for status, history in zip(statuses, histories, strict=True)
    )
    return replace(EMPTY, parameters=parameters, history=History(4, (1, 2, 3, 4), (1, 2, 3), (1.0, 1e300, "nan"), 3))


def test_static_content_tells_the_whole_story():
    asides = {"changes": "Fixed: `no-zero-grad`.", "gaps": ("compiled code",), "error": "RuntimeError: no grad_fn"}
    shown = readable(html.fragment(replace(samples.cut_net(), silenced=("a", "a"), **asides)))
    for words in (
        "detach() cuts net.body off from the loss",
        "Fixed: no-zero-grad.",
        "Not observed: compiled code",
        "RuntimeError: no grad_fn",
        "2 findings silenced: a",
        "9 h = self.body(x).detach()",
        "Fix: Remove .detach().",
        "9 - h = self.body(x).detach() + h = self.body(x) 10 return",
        "Then run Cell In[2], then Cell In[3].",
        "Trust the notebook",
        "net.body.weight32×32Nonecut at line 9",
    ):
        assert words in shown


def test_text_and_markdown_show_the_diff():
    report = samples.cut_net()
    assert "   9 -      h = self.body(x).detach()\n     +      h = self.body(x)\n" in text.render(report)
    assert "-     h = self.body(x).detach()\n+     h = self.body(x)\n" in export.FORMATS[".md"](report)
    assert "detach" not in text.render(report, hints=True)


def test_a_long_diff_says_what_it_left_out():
    patch = Patch(tuple(Edit("train.py", 10 * line, ("old",), ("new",)) for line in range(1, 81)))
    assert diff.plain(patch).endswith("40 more changed lines not shown.")


def test_in_a_terminal_the_verdict_and_its_finding_come_last_and_together():
    report = samples.stack(12, cut_in=0)
    report = replace(report, findings=(*report.findings, samples.cut_net().findings[1]))
    shown = text.render(report, answer_last=True)
    places = [shown.index(words) for words in ("embed.bias", "note[", "gradcheck: ", "error[")]
    assert places == sorted(places)
    assert shown.count("32×32") == 8
    wordy = replace(report, findings=(replace(report.findings[0], what="word " * 400),))
    assert text.render(wordy, answer_last=True).endswith(f"verdict: {report.verdict.text}\n  --> {samples.CUT_LINE}")
    assert text.render(replace(samples.stack(3), gaps=("a",) * 9), answer_last=True).endswith(samples.HEALTHY.text)


def test_a_run_that_did_not_learn_gets_no_green_tick():
    report = replace(EMPTY, verdict=Verdict("healthy", "The loss stayed at chance.", note="Try `overfit`."))
    assert "gw-healthy" not in html.content(report)
    for shown in (readable(html.content(report)), text.render(report), export.FORMATS[".md"](report)):
        assert ("overfit" in shown, "✓" in shown, "healthy" in shown) == (True, False, False)


def test_a_huge_gradient_does_not_read_ok():
    report = replace(EMPTY, parameters=(Parameter("w", (2,), "ok", grad_norm=9e17),))
    for shown in (readable(html.content(report)), text.render(report), export.FORMATS[".md"](report)):
        assert "huge" in shown


def test_figure_spaces_the_steps_as_they_fell():
    rising = Parameter("w", (2,), "ok", history=(1.0, 1.0, 100.0))
    heat = plot.figure(replace(EMPTY, parameters=(rising,), history=History(102, (1, 2, 102)))).axes[1]
    assert heat.images[0].get_array()[0, [0, 1, 51, 101]].tolist() == pytest.approx([0, 0, 1, 2])


def test_hints_change_nothing_without_an_error_or_a_warning():
    report = samples.cut_net()
    only_a_note = replace(report, findings=report.findings[1:])
    assert html.fragment(only_a_note, hints=True) == html.fragment(only_a_note)


@pytest.mark.parametrize(
    ("build", "limit"),
    [(samples.cut_net, 70_000), (lambda: samples.stack(19, steps=64), 300_000), (samples.largest, 1_000_000)],
)
def test_output_size(build, limit):
    assert len(html.fragment(build()).encode()) < limit


def test_enormous_findings_are_trimmed_to_fit():
    report = samples.cut_net()
    wordy = replace(report.findings[0], **dict.fromkeys(("title", "what", "why", "fix"), "<&>" * 50_000))
    output = html.fragment(replace(report, findings=(wordy,) * 500))
    assert len(output.encode()) < 1_000_000
    assert "more findings in report.findings" in readable(output)


def test_problem_is_listed_however_late_it_comes():
    report = samples.stack(40)
    last = replace(report.parameters[-1], status="zero", reason="dead units")
    report = replace(report, parameters=(*report.parameters[:-1], last))
    for shown in (readable(html.fragment(report)), export.FORMATS[".md"](report)):
        assert "dead units" in shown
        assert "more parameters left out" in shown


@pytest.mark.parametrize("ending", export.FORMATS)
@pytest.mark.parametrize("report", [EMPTY, exploding(), samples.cut_net()])
def test_every_format_has_the_verdict_and_prints_nothing(ending, report, capfd):
    assert report.verdict.text.split("`")[-1] in export.FORMATS[ending](report)
    assert capfd.readouterr() == ("", "")


def test_markdown_keeps_users_text_as_text():
    rendered = MarkdownIt("commonmark").enable("table").render(export.FORMATS[".md"](samples.hostile()))
    soup = BeautifulSoup(rendered, "html.parser")
    assert soup.find_all(["img", "em", "a"]) == []
    assert samples.HOSTILE in soup.h3.text
    assert f"+ ```\n+ {samples.HOSTILE}" in soup.find("code", class_="language-diff").text
    assert f"```\n{samples.HOSTILE}" in soup.find("code", class_="language-python").text
    assert [cell.text for cell in soup.tbody.tr("td")][:3] == ["weight", "32×32", "ok"]
    assert f"The names begin with {samples.HOSTILE}." in soup.text


@pytest.mark.parametrize("report", [samples.stack(3, cut_in=1), samples.hostile()])
def test_dot_has_every_node_and_edge(report):
    parsed = pygraphviz.AGraph(string=export.FORMATS[".dot"](report))
    graph = report.graphs[0]
    assert parsed.number_of_nodes() == len(graph.nodes)
    assert set(parsed.edges()) == {(f"n0_{made}", f"n0_{used}") for made, used in graph.edges}


def test_svg_keeps_users_text_as_text():
    assert f"{samples.HOSTILE}.weight" in svg_texts(samples.hostile())


def test_svg_of_a_large_graph_is_folded_and_marks_the_problem():
    texts = svg_texts(samples.stack(100, cut_in=50))
    assert "CUT" in texts
    assert len(texts) < 100


def test_layer_norm_is_that_of_its_parameters_together():
    report = samples.stack(1)
    weight, bias = report.parameters[:2]
    first = layers.gradient_flow(report).layers[0]
    assert (first.name, first.norm) == ("net.embed", pytest.approx((weight.grad_norm**2 + bias.grad_norm**2) ** 0.5))


def test_thinning_keeps_the_ends_and_the_first_bad_step():
    columns = layers.thinned_columns(History(steps=tuple(range(1, 501)), first_bad_step=124), 10)
    assert len(columns) <= 10
    assert {0, 123, 499} <= set(columns)


def test_figure_has_layers_heat_map_and_curves():
    report = samples.with_curves(samples.stack(1, cut_in=0))
    norms, heat, _, losses, rates = plot.figure(report).axes
    assert norms.get_yticklabels()[0].get_text() == "embed"
    assert heat.images[0].get_array().shape == (6, 10)
    drawn = [tuple(line.get_ydata()) for line in (*losses.lines[:2], *rates.lines[:2])]
    assert drawn == [each.values for each in report.curves]
    assert [each.get_text() for each in losses.get_legend().texts[2:]] == ["chance 0.9", "first bad step: 3"]


def test_a_report_without_curves_plots_the_losses_of_its_history():
    report = samples.cut_net()
    ((title, (curve,)),) = training.plots(report)
    assert (title, curve.values) == ("loss", report.history.losses)


def test_merged_rows_are_named_for_what_trains_in_them_and_labels_stay_short_and_distinct():
    def rows(block, layer):
        home = f"model.base.decoder.blocks.{block}.self_attention.{layer}"
        yield Parameter(f"{home}.base.weight", (9, 9), "frozen", module=f"{home}.base")
        for half in ("down", "up"):
            yield Parameter(f"{home}.{half}.own.weight", (2,), "ok", None, 1.0, f"{home}.{half}.own", history=(1.0,))

    parameters = [row for block in range(30) for layer in ("query", "value") for row in rows(block, layer)]
    flow = layers.gradient_flow(replace(EMPTY, parameters=tuple(parameters), history=History(1, (1,))))
    assert (flow.layers[3].label, flow.frozen) == ("1.self_attention.value (down, up)", 60)
    assert flow.layers[3].norm == pytest.approx(2**0.5)
    homes = [f"model.{side}.transformer.layer.{n}.attention.output.dense" for side in ("left", "right") for n in (0, 1)]
    twins = tuple(Parameter(f"{home}.weight", (2,), "ok", module=home) for home in homes)
    labels = [each.label for each in layers.gradient_flow(replace(EMPTY, parameters=twins)).layers]
    assert (len(set(labels)), max(map(len, labels)) <= 36) == (4, True)
    assert labels[3] == "right…layer.1.attention.output.dense"


@pytest.mark.filterwarnings("error", "ignore:Glyph")
@pytest.mark.parametrize("report", [EMPTY, exploding(), samples.hostile()])
def test_figures_draw_awkward_reports_without_warnings(report):
    figures = [plot.figure(report), *(plot.parameter_figure(each, report.history, 2) for each in report.parameters)]
    for figure in figures:
        png = io.BytesIO()
        figure.savefig(png, format="png", dpi=30)
        assert png.getvalue().startswith(b"\x89PNG")


def test_views_import_neither_torch_nor_pyplot_and_graphviz_stays_quiet():
    script = (
        "import sys; from gradwidget.data.schema import *; from gradwidget.views import export, plot;"
        "report = ReportData(Verdict('healthy', 'ok'), graphs=(Graph('g', (Node(0, 'op', 'Add'),), ()),));"
        "[render(report) for render in export.FORMATS.values()]; plot.figure(report)._repr_png_();"
        "print({'torch', 'matplotlib.pyplot'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert done.stdout == "set()\n"
    assert "Fontconfig" not in done.stderr
