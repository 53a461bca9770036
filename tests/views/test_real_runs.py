"""What the recorder really hands over, drawn."""

import pytest
from playwright.sync_api import expect
from views import training

from gradwidget.views import export, html
from gradwidget.views.graph import layout
from gradwidget.views.graph.scenes import scenes
from gradwidget.views.graph.wiring import Wiring

RUNS = [training.two_layer_net, training.unrolled_rnn, training.transformer, training.gan]


def overview(report):
    return next(scenes(Wiring(report.graphs[0], report.findings)))


@pytest.mark.parametrize("broken", [True, False])
@pytest.mark.parametrize("run", RUNS)
def test_model_fits_one_screen_with_its_problem_marked(run, broken):
    report = run(broken)
    whole = overview(report)
    assert layout.lay_out(layout.outline(whole)).height < 600
    assert any(box.marks for box in whole.boxes) == broken
    assert len(html.fragment(report).encode()) < (300_000 if run is training.transformer else 60_000)
    assert "loss" in export.FORMATS[".svg"](report)


def test_transformer_layers_are_one_box():
    repeats = [(box.title, box.turns) for box in overview(training.transformer(steps=1)).boxes if box.turns > 1]
    assert repeats == [("model.layers.0–11", 12)]


def test_carried_state_shows_the_freed_loop_before_the_new_one():
    loops = [
        (box.turns, list(box.marks)) for box in overview(training.unrolled_rnn(broken=True)).boxes if box.turns > 1
    ]
    assert loops == [(20, ["freed"]), (20, [])]


@pytest.mark.slow
@pytest.mark.browser
@pytest.mark.parametrize("run", RUNS)
def test_saved_report_opens_on_the_problem(run, show, serious_violations):
    page = show(html.page(run(broken=True)))
    for name in ("Findings", "Parameters", "Gradient flow", "Graph"):
        page.get_by_role("tab", name=name, exact=True).click()
        assert serious_violations() == []
    expect(page.locator(".box.lit").first).to_be_in_viewport()
