"""The tabs, driven in Chromium and in Firefox, in a saved file with no kernel and no network."""

from dataclasses import replace

import pytest
from playwright.sync_api import expect
from views import samples

from gradwidget.data.schema import ReportData, Verdict
from gradwidget.views import html
from gradwidget.views.graph import layout

pytestmark = [pytest.mark.browser, pytest.mark.slow]
TABS = ["Findings", "Training", "Parameters", "Graph", "Gradient flow"]


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def engine(request):
    return request.param


@pytest.fixture
def open_tab(show):
    def open_tab(report, name):
        page = show(html.page(report))
        page.get_by_role("tab", name=name, exact=True).click()
        return page.get_by_role("tabpanel", name=name, exact=True)

    return open_tab


def camera(panel):
    x, y, scale = panel.locator(".canvas > g").evaluate("g => (m => [m.e, m.f, m.a])(g.getCTM())")
    return round(x), round(y), round(scale, 3)


def test_tabs_follow_the_arrow_keys(page, open_tab):
    open_tab(samples.cut_net(), "Findings")
    expect(page.get_by_role("tab")).to_have_text(TABS)
    for key, name in [("ArrowRight", TABS[1]), ("End", TABS[-1]), ("ArrowRight", TABS[0]), ("ArrowLeft", TABS[-1])]:
        page.keyboard.press(key)
        expect(page.get_by_role("tab", selected=True)).to_have_text(name)
        expect(page.get_by_role("tab", name=name)).to_be_focused()
        expect(page.get_by_role("tabpanel")).to_have_count(1)


def test_first_finding_is_open_and_one_click_opens_another(page, open_tab):
    panel = open_tab(samples.cut_net(), "Findings")
    expect(panel.locator(".gw-primary .gw-labelled")).to_contain_text("h = self.body(x).detach()")
    expect(panel.get_by_text("the graph ends here")).to_be_visible()
    expect(panel.get_by_text("Its updates are small.")).to_be_hidden()
    panel.get_by_role("button", name="learns slowly").click()
    expect(panel.get_by_text("Its updates are small.")).to_be_visible()

    panel.get_by_role("button", name="Copy as Markdown").first.click()
    expect(panel.get_by_role("button", name="Copied")).to_be_visible()
    assert "**Fix:** Remove `.detach()`." in page.evaluate("navigator.clipboard.readText()")


def test_the_fix_is_a_diff_and_its_button_copies_the_lines_that_it_shows(page, open_tab):
    panel = open_tab(samples.cut_net(), "Findings")
    expect(panel.locator(".gw-removed")).to_have_text("9 - h = self.body(x).detach()")
    expect(panel.locator(".gw-added")).to_have_text("+ h = self.body(x)")
    panel.get_by_role("button", name="Copy the repaired lines").click()
    expect(panel.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == "\n".join(samples.CELL[7:10]).replace(".detach()", "")


def test_what_trains_what_has_a_tab_only_for_several_terms(page, open_tab):
    panel = open_tab(samples.two_terms(), "What trains what")
    expect(panel.locator("thead th")).to_have_text(["Term", "net.bodystepped by opt", "net.headstepped by opt"])
    expect(panel.locator("td")).to_contain_text(["cut at line 9", "reached", "reached", "unconnected"])
    expect(panel.locator("td.blamed")).to_contain_text(["cut at line 9"])
    open_tab(replace(samples.two_terms(), terms=samples.two_terms().terms[:1]), "Findings")
    expect(page.get_by_role("tab")).to_have_text(TABS)


def test_finding_parameters_and_graph_lead_to_each_other(page, open_tab):
    open_tab(samples.cut_net(), "Findings").get_by_role("button", name="Show 2 parameters").click()
    expect(page.locator("tr.lit th")).to_have_text(["net.body.weight", "net.body.bias"])
    page.get_by_role("button", name="∅ None").first.click()
    expect(page.get_by_role("button", name="cuts net.body off")).to_be_focused()
    page.get_by_role("button", name="Show in graph").click()
    expect(page.locator(".box.lit")).to_contain_text("cut")
    page.get_by_role("button", name="graph-detached").click()
    expect(page.get_by_role("tab", selected=True)).to_have_text("Findings")

    page.get_by_role("button", name="learns slowly").click()
    page.get_by_role("tab", name="Parameters").click()
    expect(page.locator("tr.lit")).to_have_count(0)


def test_none_without_a_finding_goes_to_the_reason_beside_it(open_tab):
    panel = open_tab(replace(samples.cut_net(), findings=()), "Parameters")
    panel.get_by_role("button", name="∅ None").first.click()
    expect(panel.get_by_text("cut at line 9").first).to_be_focused()


def test_table_sorts_filters_and_folds(open_tab):
    report = samples.cut_net()
    panel = open_tab(report, "Parameters")
    names = panel.locator("tbody tr:not(.branch) th")
    rising = [each.name for each in sorted(report.parameters[2:], key=lambda each: each.grad_norm)]
    unmeasured = ["net.body.weight", "net.body.bias"]
    for expected in (unmeasured + rising, unmeasured + rising[::-1], [each.name for each in report.parameters]):
        panel.get_by_role("button", name="Gradient norm").press("Enter")
        expect(names).to_have_text(expected)
        expect(panel.get_by_role("button", name="Gradient norm")).to_be_focused()
    expect(panel.get_by_role("row", name="net.head.bias")).to_contain_text("25%3.50.002")
    expect(panel).to_contain_text("Every tensor is float32 on cpu. opt holds all that are trainable.")
    expect(panel.get_by_role("columnheader", name="Optimizer")).to_have_count(0)

    panel.get_by_role("button", name="net.body", exact=True).click()
    expect(names).to_have_text(["net.head.weight", "net.head.bias"])
    panel.get_by_role("searchbox").fill("BIAS")
    expect(names).to_have_text(["net.body.bias", "net.head.bias"])
    panel.get_by_label("problems only").check()
    expect(names).to_have_text(["net.body.bias"])


def test_frozen_and_missing_gradients_can_be_found_in_a_long_table(page, open_tab):
    report = samples.stack(20)
    blank = {"grad_norm": None, "history": ()}
    changes = {
        "net.blocks.3.": {"status": "frozen", "reason": "frozen at line 2", **blank},
        "net.blocks.4.mlp": {"status": "frozen", **blank},
        "net.head.bias": {"status": "none", "reason": "the forward pass never gets as far as this layer", **blank},
        "net.embed.bias": {"grad_norm": 9e17, "optimizer": "another_optimizer", "dtype": "bfloat16"},
    }
    rows = [
        replace(each, **next((new for start, new in changes.items() if each.name.startswith(start)), {}))
        for each in report.parameters
    ]
    panel = open_tab(replace(report, parameters=tuple(rows)), "Parameters")
    names = panel.locator("tbody tr:not(.branch) th")
    expect(panel.get_by_role("row", name="net.embed.bias")).to_contain_text("huge")
    assert panel.locator(".scroller").evaluate("table => table.scrollWidth <= table.clientWidth")
    expect(panel.locator("tbody tr").last).to_contain_text("the rest of the model12 tensors– frozen")
    expect(panel.locator(".totals")).to_contain_text("155,648 of 167,936 values (92.7%), in 152 of 164 tensors")
    panel.get_by_role("button", name="12 frozen").click()
    expect(names).to_have_count(12)
    panel.get_by_role("searchbox").fill("none")
    expect(names).to_have_text(["net.head.bias"])
    page.set_viewport_size({"width": 600, "height": 800})
    expect(panel.get_by_text("never gets as far")).to_be_in_viewport(ratio=1)


def test_long_table_comes_in_pages(open_tab):
    panel = open_tab(samples.stack(20), "Parameters")
    panel.get_by_role("button", name="Name").click()
    expect(panel.locator("tbody tr")).to_have_count(60)
    panel.get_by_role("button", name="Show more").click()
    panel.get_by_role("button", name="Show more").click()
    expect(panel.locator("tbody tr")).to_have_count(164)


def test_graph_opens_on_the_problem_and_the_trail_leads_back(open_tab):
    panel = open_tab(samples.stack(12, cut_in=7), "Graph")
    expect(panel.locator(".box.lit")).to_be_in_viewport()
    expect(panel.locator(".details")).to_contain_text("net.blocks.7")
    panel.get_by_role("button", name="net.blocks.8–11").click()
    expect(panel.locator(".trail")).to_contain_text("1 of 4")
    panel.get_by_role("button", name="Previous repeat").click()
    panel.get_by_role("button", name="net.blocks.11.mlp.up").press("Enter")
    panel.get_by_role("button", name="AddmmBackward0").click()
    for fact in ("AddmmBackward0", "line 5", "h = step_5(h)", "16×32", "Norm", "mat1 (16, 32)"):
        expect(panel.locator(".details")).to_contain_text(fact)
    panel.get_by_role("button", name="loss.backward()").click()
    expect(panel.get_by_role("button", name="net.embed")).to_be_visible()


def test_details_of_a_box_are_on_the_screen_in_a_narrow_window(page, open_tab):
    page.set_viewport_size({"width": 620, "height": 480})
    panel = open_tab(samples.cut_net(), "Graph")
    panel.locator(".box").first.focus()
    expect(panel.locator(".details dl")).to_be_in_viewport(ratio=1)


def test_graph_search_finds_boxes_inside_closed_modules(open_tab):
    panel = open_tab(samples.stack(12), "Graph")
    search = panel.get_by_role("searchbox")
    search.fill("blocks.5.mlp.up.")
    expect(panel.locator(".box.selected")).to_contain_text("net.blocks.5.mlp.up.bias")
    search.press("Enter")
    expect(panel.locator(".box.selected")).to_contain_text("net.blocks.5.mlp.up.weight")
    search.fill("nothing like it")
    expect(panel.get_by_role("status")).to_have_text("no match")


def test_graph_pans_zooms_and_fits(page, open_tab):
    panel = open_tab(samples.cut_net(), "Graph")
    x, y, scale = start = camera(panel)
    panel.get_by_role("button", name="net.head").hover()
    box = panel.get_by_role("button", name="net.head").bounding_box()
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] / 2 + 80, box["y"] + box["height"] / 2, steps=4)
    page.mouse.up()
    assert camera(panel) == pytest.approx((x + 80, y, scale), abs=1)
    expect(panel.get_by_role("button", name="net.body")).to_be_visible()  # the drag opened nothing
    panel.get_by_role("button", name="Zoom in").click()
    assert camera(panel)[2] > scale
    panel.get_by_role("button", name="Fit").click()
    assert camera(panel) == start
    panel.locator(".canvas").press("ArrowDown")
    assert camera(panel) == (x, y - 40, scale)
    with page.expect_event("console", lambda message: message.text == "zoomed"):
        page.evaluate("addEventListener('wheel', event => event.defaultPrevented && console.log('zoomed'))")
        panel.locator(".canvas").hover()
        page.keyboard.down("Control")
        page.mouse.wheel(0, 100)
        page.keyboard.up("Control")
    assert camera(panel)[2] < scale


def test_each_graph_can_be_chosen(open_tab):
    report = samples.cut_net()
    second = replace(samples.bare_loop(5).graphs[0], title="other.backward()", omitted=7)
    panel = open_tab(replace(report, graphs=(*report.graphs, second)), "Graph")
    panel.get_by_role("button", name="other.backward()").click()
    expect(panel).to_contain_text("7 nodes of this very large graph left out")


def test_failed_layout_costs_only_the_graph(page, open_tab, monkeypatch):
    monkeypatch.setattr(layout, "_source", lambda outline: 1 / 0)
    expect(open_tab(samples.cut_net(), "Graph")).to_contain_text("The graph could not be drawn (ZeroDivisionError")
    page.get_by_role("tab", name="Parameters").click()
    expect(page.get_by_role("row", name="net.head.weight")).to_be_visible()


def test_flow_shows_layers_in_forward_order_with_the_first_bad_step(open_tab):
    report = samples.stack(1, cut_in=0)
    panel = open_tab(replace(report, parameters=report.parameters[::-1]), "Gradient flow")
    inner = [f"blocks.0.{half}.{layer}" for half in ("attn", "mlp") for layer in ("up", "down")]
    expect(panel.locator(".layer .name")).to_have_text(["embed", *inner, "head"])
    expect(panel.locator(".strip i")).to_have_count(6 * 10)
    expect(panel.locator(".strip i.none")).to_have_count(10)
    expect(panel.get_by_text("first bad step: 3")).to_have_count(1)


def test_training_puts_the_rates_beneath_the_losses_and_marks_each_finding(page, open_tab):
    panel = open_tab(samples.with_curves(samples.cut_net()), "Training")
    losses, rates = (each.bounding_box() for each in panel.locator(".plot").all())
    assert (rates["x"], rates["width"], rates["y"] > losses["y"]) == (losses["x"], losses["width"], True)
    expect(panel.get_by_role("img", name="loss from 1 to 0.1, val_loss from 0.5 to 0.6")).to_be_visible()
    chance, mark = (panel.locator(each).first.bounding_box() for each in (".chance", ".found"))
    assert (chance["y"] - losses["y"]) / losses["height"] == pytest.approx(0.04 + 0.92 / 9, abs=0.01)
    assert (mark["x"] - losses["x"]) / losses["width"] == pytest.approx(2 / 9, abs=0.01)
    page.mouse.move(losses["x"] + losses["width"] * 4 / 9, losses["y"] + 20)
    expect(panel.locator(".legend .muted")).to_have_text([f"{each} at step 5" for each in (0.2, 0.5, 0.01, 0.01)])
    panel.get_by_role("button", name="step 3: graph-detached").click()
    expect(page.get_by_role("tab", selected=True)).to_have_text("Findings")


def test_a_run_without_findings_opens_on_its_curves(show):
    expect(show(html.page(samples.stack(1))).get_by_role("tab", selected=True)).to_have_text("Training")


def test_table_opens_on_what_trains_and_says_where_its_numbers_are_from(open_tab):
    report = samples.stack(20)
    frozen = [replace(each, status="frozen", grad_norm=None, history=()) for each in report.parameters[:-2]]
    weight, bias = (replace(each, step=10, detail_step=8) for each in report.parameters[-2:])
    rows = (*frozen, replace(weight, other_names=("net.twin.weight",)), replace(bias, step=9))
    panel = open_tab(replace(report, parameters=rows), "Parameters")
    expect(panel.locator("tbody tr")).to_contain_text(["net.head", "= twin.weight", "(step 9)", "162 tensors"])
    expect(panel.locator("tbody tr")).to_have_count(4)
    expect(panel.get_by_role("columnheader", name="Update / weight")).to_contain_text("step 8")
    assert panel.locator("tbody .unseen").all_text_contents() == ["net.", "net.head.", "net.head."]


def test_flow_labels_every_layer_and_spaces_the_steps_as_they_fell(open_tab):
    report = samples.stack(8, steps=4)
    panel = open_tab(replace(report, history=replace(report.history, steps=(1, 2, 10, 100))), "Gradient flow")
    assert len(list(filter(None, panel.locator(".layer .name").all_inner_texts()))) == 34
    widths = [each.bounding_box()["width"] for each in panel.locator(".strip").first.locator("i").all()]
    assert [100 * each / sum(widths) for each in widths] == pytest.approx([1, 8, 90, 1], abs=0.2)


def test_largest_report_says_what_it_left_out(page, open_tab):
    expect(open_tab(samples.largest(), "Parameters")).to_contain_text("7,004 more parameters left out")
    page.get_by_role("tab", name="Graph").click()
    expect(page.locator(".box.lit")).to_be_visible()
    expect(page.get_by_role("tabpanel")).to_contain_text("left out to keep the report small")
    page.get_by_role("tab", name="Gradient flow").click()
    expect(page.get_by_role("tabpanel")).to_contain_text("Each row combines")


def test_empty_report_says_so_in_every_tab(open_tab):
    empty = ReportData(Verdict("unknown", "No backward pass ran."))
    for name, words in zip(
        (TABS[0], *TABS[2:]), ("No findings", "no parameters", "No graph", "No gradient"), strict=True
    ):
        expect(open_tab(empty, name)).to_contain_text(words)


def test_users_text_stays_text(page, open_tab):
    open_tab(samples.hostile(), "Findings")
    for name in (*TABS, "What trains what"):
        page.get_by_role("tab", name=name, exact=True).click()
        expect(page.get_by_role("tabpanel")).to_contain_text(samples.HOSTILE)
        expect(page.locator("img")).to_have_count(0)
        assert page.evaluate("window.hacked") is None


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_narrow_window_is_accessible_and_never_scrolls_sideways(page, open_tab, serious_violations, theme):
    page.set_viewport_size({"width": 380, "height": 900})
    open_tab(samples.with_curves(samples.two_terms()), "Findings")
    page.evaluate("theme => document.documentElement.style.colorScheme = theme", theme)
    for name in (*TABS, "What trains what"):
        page.get_by_role("tab", name=name, exact=True).click()
        panel = page.get_by_role("tabpanel")
        assert panel.evaluate("panel => panel.scrollWidth <= panel.clientWidth")
        assert page.evaluate("document.documentElement.scrollWidth") <= 380
        assert serious_violations() == []


@pytest.mark.parametrize("scripts", [True, False])
def test_hints_give_the_answer_away_one_click_at_a_time(show, scripts):
    report = samples.cut_net()
    page = show('<meta charset="utf-8">' + (html.fragment if scripts else html.content)(report, hints=True))
    expect(page.locator("[data-gradwidget]")).to_have_count(0 if scripts else 1)
    secrets = [
        "Some layers never learn",
        "is interrupted",
        "self.body(x).detach()",
        "Remove .detach()",
        "cuts net.body",
    ]
    for step in range(len(secrets)):
        shown = page.locator(".gw-report").inner_text()
        assert [secret for secret in secrets if secret in shown] == secrets[:step]
        assert "cut at line 9" not in shown
        assert "Edit Cell" not in shown
        assert "the graph ends here" not in shown
        page.locator("summary").nth(step).click()
    expect(page.locator(".gw-summary")).to_contain_text(secrets[-1])
    expect(page.locator(".gw-added")).to_be_visible()
    expect(page.get_by_role("tab")).to_have_count(len(TABS) if scripts else 0)
