"""The report, the widgets and the monitor in a real JupyterLab and Notebook 7, and after nbconvert."""

import re

import nbconvert
import nbformat
import pytest
from playwright.sync_api import expect
from views import jupyter, samples

from gradwidget.views import html

pytestmark = [pytest.mark.browser, pytest.mark.slow]
TABS = ["Findings", "Training", "Parameters", "Graph", "Gradient flow"]

SETUP = """\
%load_ext gradwidget
import os, time, torch, gradwidget
from torch import nn
torch.manual_seed(0)
body, head = nn.Sequential(nn.Linear(4, 8), nn.Tanh()), nn.Linear(8, 1)
opt = torch.optim.SGD([*body.parameters(), *head.parameters()], lr=0.1)
x = torch.randn(16, 4)"""
BROKEN = """\
%%gradcheck -o report
for step in range(5):
    opt.zero_grad()
    features = body(x).detach()
    loss = head(features).pow(2).mean()
    loss.backward()
    opt.step()"""
REPAIRED = BROKEN.replace(".detach()", "")
UNTIL_RELEASED = REPAIRED.replace("for step in range(5):", "while not os.path.exists('release'):\n    time.sleep(0.02)")
CLEARING = """\
%%gradcheck
from IPython.display import clear_output
while not os.path.exists('release'):
    clear_output(wait=True)
    print('first line', flush=True)
    opt.zero_grad(); head(body(x)).pow(2).mean().backward(); opt.step()
    print('second line', flush=True)
    time.sleep(0.2)"""
IN_AN_OUTPUT = """\
%%gradcheck
import ipywidgets
display(log := ipywidgets.Output())
while not os.path.exists('release'):
    opt.zero_grad(); head(body(x)).pow(2).mean().backward(); opt.step()
    log.clear_output(wait=True)
    with log:
        print('in the widget')
    time.sleep(0.2)"""
NET = """\
class Net(nn.Module):
    def forward(self, x):
        return head(body(x)).detach()"""
USES_NET = """\
%%gradcheck
for step in range(5):
    opt.zero_grad()
    net(x).pow(2).mean().backward()
    opt.step()"""
HEADLINE_ERRORS = [
    "loss = head(body(x)).detach().pow(2).mean()\nloss.backward()",
    "h = torch.zeros(16, 8)\nfor step in range(3):\n    opt.zero_grad()\n    h = body(x) + h.tanh()\n"
    "    head(h).pow(2).mean().backward()\n    opt.step()",
    "h = body(x)\nh += 1\nhead(h).pow(2).mean().backward()",
]
TOOLKIT = """\
import ipywidgets
from gradwidget.widgets import Findings, GradientFlow, GraphView, LossTerms, ParameterTable, Training
from views import samples
reports = [samples.two_terms(), samples.stack(3)]
views = [kind(reports[0]) for kind in (Findings, ParameterTable, GraphView, GradientFlow, LossTerms, Training)]
slider = ipywidgets.IntSlider(max=1)
for view in views:
    ipywidgets.dlink((slider, "value"), (view, "report"), reports.__getitem__)
ipywidgets.VBox([slider, ipywidgets.HBox(views[:2]), ipywidgets.Tab(views[2:4]), *views[4:]])"""


@pytest.fixture(scope="module")
def server(browser, tmp_path_factory):
    with jupyter.serve(tmp_path_factory.mktemp("jupyter")) as server:
        yield server


@pytest.fixture
def open_notebook(server, page):
    def open_notebook(*cells, app="lab"):
        page.emulate_media(color_scheme="light")
        notebook = server.open(page, cells, app)
        if app == "notebook":
            notebook.run(0)
            page.problems.clear()  # Notebook 7 logs errors of its own as it starts, even on an empty notebook
        return notebook

    return open_notebook


def tab(report, name):
    report.get_by_role("tab", name=name, exact=True).click()
    return report.get_by_role("tabpanel")


def saved_cell(markup):
    output = nbformat.v4.new_output("display_data", {"text/html": markup, "text/plain": "report"})
    return nbformat.v4.new_code_cell("%%gradcheck", outputs=[output])


def assert_reads_well_without_scripts(scope):
    for words in ("cuts net.body off from the loss", "h = self.body(x).detach()", "Remove .detach()"):
        expect(scope).to_contain_text(words, use_inner_text=True)
    expect(scope.get_by_role("row", name="net.body.weight")).to_contain_text("cut at line 9")
    expect(scope.get_by_role("tab", name="Graph")).to_have_count(0)
    assert not re.search(r"</?\w+>|function ", scope.inner_text())


def test_broken_cell_in_both_themes_then_repaired(page, open_notebook, serious_violations):
    notebook = open_notebook(SETUP, BROKEN, "\n".join(["pass"] * 80))
    notebook.run(0, 1)
    report = notebook.report(1)
    expect(report.locator(".gw-primary .gw-labelled").first).to_contain_text("features = body(x).detach()")
    report.get_by_role("button", name="Show in graph").click()
    expect(report.locator(".box.lit")).to_contain_text("cut")

    for theme in ("light", "dark"):
        page.emulate_media(color_scheme=theme)
        expect(page.locator("body")).to_have_attribute("data-jp-theme-light", str(theme == "light").lower())
        expect(page.locator("#jupyterlab-splash")).to_have_count(0)
        for name in TABS:
            tab(report, name)
            assert serious_violations() == []

    # In command mode these keys would add, delete and convert cells.
    search = tab(report, "Parameters").get_by_role("searchbox")
    search.click()
    page.keyboard.type("body.0 bias add m")
    expect(search).to_have_value("body.0 bias add m")
    report.get_by_role("tab", name="Parameters").click()
    page.keyboard.type("abddm")
    expect(page.locator(".jp-Notebook .jp-CodeCell")).to_have_count(3)
    search.fill("")
    report.get_by_role("tab", name="Parameters").focus()
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Tab")
    page.keyboard.type("head")
    expect(report.locator(".box.selected")).to_contain_text("head")

    report.locator(".canvas").hover()
    scrolled = "document.querySelector('.jp-Notebook .jp-WindowedPanel-outer').scrollTop"
    before = page.evaluate(scrolled)
    page.mouse.wheel(0, 200)
    page.wait_for_function(f"{scrolled} > {before}")

    notebook.edit(1, REPAIRED)
    notebook.run(1)
    expect(report.locator(".gw-verdict.gw-healthy")).to_be_visible()
    expect(report.locator(".gw-changes")).to_contain_text("graph-detached")


def test_the_answer_is_on_the_first_screen_above_the_whole_traceback(open_notebook):
    notebook = open_notebook(SETUP, "")
    notebook.run(0)
    for code in HEADLINE_ERRORS:
        notebook.edit(1, f"%%gradcheck\n{code}")
        notebook.run(1)
        expect(notebook.report(1).get_by_role("tab", name="Findings")).to_be_visible()
        cell = notebook.cells.nth(1).locator(".jp-InputArea").bounding_box()
        fix = notebook.report(1).locator(".gw-remedy").first.bounding_box()
        assert fix["y"] + fix["height"] - cell["y"] - cell["height"] < 600
        expect(notebook.outputs(1)).to_contain_text(["The cell raised", "Traceback (most recent call last)"])


def test_keys_save_and_run_after_a_click_in_a_report(page, open_notebook):
    notebook = open_notebook(SETUP, BROKEN, "")
    notebook.run(0, 1)
    prompt = notebook.cells.nth(1).locator(".jp-InputPrompt")
    for name, target in (("Parameters", "input[type=search]"), ("Graph", ".box.lit"), ("Findings", "pre")):
        tab(notebook.report(1), name).locator(target).first.click()
        with page.expect_response(lambda reply: reply.request.method == "PUT" and "/api/contents/" in reply.url):
            page.keyboard.press("Control+s")
        count = int(prompt.inner_text().strip("[]:"))
        page.keyboard.press("Shift+Enter")
        expect(prompt).to_have_text(f"[{count + 1}]:")


@pytest.mark.parametrize("app", ["lab", "notebook"])
@pytest.mark.parametrize(
    ("cell", "way_back", "cause"),
    [
        (f"%%gradcheck\n{HEADLINE_ERRORS[1]}", ".gradwidget-pointer", "h carries step 1's graph into step 2"),
        (BROKEN, ".way-back", "keeps the gradient from body"),
    ],
    ids=["error", "warning"],
)
def test_the_screen_after_shift_enter_gives_the_cause_and_leads_to_the_report(
    page, open_notebook, app, cell, way_back, cause
):
    page.set_viewport_size({"width": 1100, "height": 600})
    notebook = open_notebook(SETUP + "\npass" * 40, cell, *["pass"] * 12, app=app)
    notebook.run(0)
    notebook.cells.nth(1).locator(".cm-content").click()
    page.keyboard.press("Shift+Enter")
    ending, verdict = page.locator(way_back), notebook.report(1).locator(".gw-verdict")
    expect(ending).to_contain_text(re.compile(rf"{cause}.*line \d", re.DOTALL))
    expect(verdict).not_to_be_in_viewport()
    expect(ending).to_be_in_viewport(ratio=0.9)
    ending.get_by_text("↑").click()
    expect(verdict).to_be_in_viewport(ratio=0.9)


@pytest.mark.parametrize("app", ["lab", "notebook"])
def test_a_fix_lasts_through_restart_and_run_all(page, open_notebook, app):
    cells = [SETUP, NET, "net = Net()", USES_NET, "%gradcheck fix", "print('the end')"]
    notebook = open_notebook(*cells, app=app)
    notebook.run(0, 1, 2, 3, 4)
    expect(notebook.outputs(4)).to_contain_text(re.compile(r"first line of Cell In\[\d+\] \(`class Net"))
    notebook.cells.nth(1).locator(".cm-content").click()
    page.keyboard.press("Control+Home")
    page.keyboard.insert_text("%gradcheck fix\n")
    page.keyboard.press("Shift+Enter")
    expect(notebook.outputs(1)).to_contain_text("This cell is repaired")

    notebook.restart()
    notebook.command("notebook:run-all-cells")
    saved = notebook.save().cells
    assert [each.source for each in saved] == [each.replace(".detach()", "") for each in cells]
    assert [each.execution_count for each in saved] == [1, 2, 3, 4, 5, 6]
    assert "error" not in [output.output_type for each in saved for output in each.outputs]
    assert "Passed: gradients" in saved[3].outputs[-1].data["text/plain"]


def test_monitor_leaves_no_stale_line_beside_an_output_widget(page, server, open_notebook):
    (server.folder / "release").unlink(missing_ok=True)
    notebook = open_notebook(SETUP, IN_AN_OUTPUT)
    notebook.run(0)
    notebook.start(1)
    monitor = page.locator(".gradwidget-monitor")
    expect(monitor).to_have_text([re.compile(r"watching\s+step \d\d")])
    (server.folder / "release").touch()
    expect(notebook.report(1)).to_be_visible()
    expect(monitor).to_have_count(0)
    expect(page.get_by_text("The report is below")).to_have_count(1)


def test_monitor_stays_above_a_log_that_is_cleared(server, open_notebook):
    (server.folder / "release").unlink(missing_ok=True)
    notebook = open_notebook(SETUP, CLEARING)
    notebook.run(0)
    notebook.start(1)
    expect(notebook.outputs(1)).to_have_text([re.compile(r"watching\s+step \d\d"), "first line second line"])
    (server.folder / "release").touch()
    expect(notebook.outputs(1)).to_contain_text(["The report is below", "first line second line", "Parameters"])
    expect(notebook.outputs(1)).to_have_count(3)


def test_toolkit_composes_and_follows_a_slider(page, open_notebook):
    notebook = open_notebook(TOOLKIT)
    notebook.run(0)
    findings, table, graph, flow, terms, training = (notebook.report(0).nth(index) for index in range(6))
    expect(training.get_by_role("img", name="loss from 1 to 0.1")).to_be_visible()
    expect(terms.get_by_role("row", name="fit")).to_contain_text("cut at line 9")
    expect(findings).to_contain_text("the graph ends here")
    expect(graph.locator(".box.lit")).to_be_visible()
    table.get_by_role("searchbox").fill("head.bias")
    assert findings.bounding_box()["width"] == pytest.approx(table.bounding_box()["width"], abs=2)

    readout = notebook.cells.first.locator(".widget-readout")
    readout.fill("1")
    readout.press("Enter")
    expect(findings).to_contain_text("No findings")
    expect(table.get_by_role("status")).to_have_text("1 of 28 tensors")  # the filter outlives the redraw
    expect(graph.get_by_role("button", name="net.blocks.0–2")).to_be_visible()
    notebook.cells.first.locator(".lm-TabBar-tab, .p-TabBar-tab").nth(1).click()
    expect(flow.get_by_text("blocks.2.mlp.down")).to_be_visible()


def test_dashboard_plot_and_make_dot(page, open_notebook):
    with_widget = REPAIRED.replace("-o report", "-o report --widget")
    notebook = open_notebook(SETUP, with_widget, "report.plot()", "gradwidget.make_dot(loss)")
    notebook.run(0, 1)
    cell = notebook.cells.nth(1)
    cell.locator(".widget-dropdown select").select_option("head.bias")
    expect(cell.get_by_role("img", name="Gradient history and histogram of head.bias")).to_be_visible()
    cell.locator(".noUi-handle, .ui-slider-handle").press("Home")
    expect(tab(notebook.report(1), "Parameters").locator("thead")).to_contain_text("Gradient normstep 1")

    notebook.run(2, 3)
    for index in (2, 3):
        expect(notebook.cells.nth(index).locator(".jp-OutputArea img")).to_be_visible()
    (output,) = notebook.save().cells[3].outputs
    assert "body.0.weight" in output.data["image/svg+xml"]


def test_hints_lead_to_the_full_report(open_notebook):
    notebook = open_notebook(SETUP, BROKEN.replace("-o report", "--hints"))
    notebook.run(0, 1)
    report = notebook.report(1)
    expect(report.get_by_text("Hint 1")).to_be_visible()
    for step in range(5):
        expect(report.locator(".gw-summary")).to_be_hidden()
        report.locator("summary").nth(step).press("Enter")
    expect(tab(report, "Graph").locator(".box.lit")).to_contain_text("cut")


def test_untrusted_notebook_reads_well_and_keeps_its_hints(open_notebook):
    report = samples.cut_net()
    notebook = open_notebook(saved_cell(html.fragment(report)), saved_cell(html.fragment(report, hints=True)))
    assert_reads_well_without_scripts(notebook.cells.first.locator(".jp-OutputArea"))
    hinted = notebook.report(1)
    hinted.get_by_text("Hint 1").click()
    expect(hinted.get_by_text("Some layers never learn.")).to_be_visible()
    assert "detach" not in hinted.inner_text()


def test_monitor_then_a_busy_kernel_then_a_restart(page, server, open_notebook):
    (server.folder / "release").unlink(missing_ok=True)
    notebook = open_notebook(SETUP, BROKEN, UNTIL_RELEASED)
    notebook.run(0, 1)
    notebook.start(2)
    monitor = page.locator(".gradwidget-monitor")
    expect(monitor).to_contain_text(re.compile(r"step [1-9].*loss \d.*gradient norm \d", re.DOTALL))
    expect(monitor).not_to_have_text(monitor.text_content())
    expect(tab(notebook.report(1), "Graph").locator(".box.lit")).to_be_visible()

    (server.folder / "release").touch()
    expect(notebook.report(2).get_by_role("tab")).to_have_text(TABS)
    expect(monitor).to_have_count(0)
    saved = nbformat.writes(notebook.save())
    expect(notebook.outputs(2)).to_have_count(1)
    assert "gradwidget-monitor" not in saved
    assert "vnd.jupyter.widget" not in saved

    notebook.restart()
    notebook.save()
    notebook.take_over()
    expect(tab(notebook.report(1), "Parameters").get_by_role("row", name="body.0.weight")).to_contain_text("None")

    notebook.cells.nth(1).locator(".jp-InputPrompt").click()
    notebook.command("notebook:create-output-view")
    linked = page.locator(".jp-LinkedOutputView .gradwidget")
    expect(tab(linked, "Graph").locator(".box.lit")).to_be_visible()
    notebook.cells.nth(1).locator(".jp-InputPrompt").click()


def test_notebook_7(page, open_notebook):
    notebook = open_notebook(SETUP, BROKEN, "report.widget()", app="notebook")
    notebook.run(1, 2)
    for index in (1, 2):
        expect(tab(notebook.report(index), "Graph").locator(".box.lit")).to_contain_text("cut")


@pytest.mark.parametrize("sanitised", [False, True])
def test_nbconvert(page, show, sanitised):
    report = samples.cut_net()
    cells = [saved_cell(html.fragment(report)), saved_cell(html.fragment(report, hints=True))]
    exporter = nbconvert.HTMLExporter(sanitize_html=sanitised)
    # nbconvert's own page asks for these. The report must work when they bring nothing.
    page.expected_requests |= {exporter.require_js_url, exporter.mathjax_url}
    page.route(lambda url: url in page.expected_requests, lambda route: route.fulfill(body=""))
    show(exporter.from_notebook_node(nbformat.v4.new_notebook(cells=cells))[0])
    plain, hinted = page.locator(".jp-OutputArea").all()
    if sanitised:
        assert_reads_well_without_scripts(plain)
    else:
        expect(tab(plain, "Graph").locator(".box.lit")).to_be_visible()
    expect(hinted.get_by_text("Something is wrong here")).to_be_visible()
    assert "detach" not in hinted.locator(".gw-report").inner_text()
