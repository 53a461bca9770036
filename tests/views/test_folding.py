from dataclasses import replace
from itertools import combinations

import pytest
from views import samples

from gradwidget.views.graph import layout
from gradwidget.views.graph.atlas import atlas
from gradwidget.views.graph.scenes import scenes
from gradwidget.views.graph.wiring import Wiring


def pictures(report):
    return list(scenes(Wiring(report.graphs[0], report.findings)))


def captions(scene):
    return [(box.title, box.turns) for box in scene.boxes if box.kind != "port"]


def test_repeated_blocks_are_shown_once_with_a_count():
    whole = pictures(samples.stack(12))[0]
    assert captions(whole) == [("x", 1), ("net.embed", 1), ("net.blocks.0–11", 12), ("net.head", 1), ("loss", 1)]


def test_broken_block_does_not_hide_among_its_twins():
    whole = pictures(samples.stack(12, cut_in=7))[0]
    repeats = [(box.title, box.flow) for box in whole.boxes if box.kind == "repeat"]
    assert repeats == [("net.blocks.0–6", "unreached"), ("net.blocks.8–11", "flows")]
    (cut,) = [index for index, box in enumerate(whole.boxes) if box.marks]
    assert {flow for made, _, flow in whole.edges if made == cut} == {"unreached"}


def test_loop_without_modules_folds_and_each_turn_shows_the_shared_weight():
    whole, *turns = pictures(samples.bare_loop(300))
    assert ("Mm, Tanh", 300) in captions(whole)
    assert len(turns) == 300
    assert captions(turns[-1]) == [("w", 1), ("MmBackward0", 1), ("TanhBackward0", 1)]


def test_loop_inside_a_loop_folds_twice():
    sketch = samples.Sketch()
    last = sketch.weight("w")
    for _ in range(5):
        for _ in range(40):
            last = sketch.op("MulBackward0", last, line=3)
        last = sketch.op("TanhBackward0", last, line=4)
    whole, outer_turn, *_ = pictures(sketch.report(last))
    assert [turns for _, turns in captions(whole)] == [5, 1]
    assert [turns for _, turns in captions(outer_turn)] == [40, 1]


def test_weight_transposes_are_merged_away():
    head = next(scene for scene in pictures(samples.cut_net()) if scene.title == "net.head")
    titles = [box.title for box in head.boxes]
    assert {(titles[made], titles[used]) for made, used, _ in head.edges} == {
        ("net.head.weight", "AddmmBackward0"),
        ("net.head.bias", "AddmmBackward0"),
        ("from h", "AddmmBackward0"),
        ("AddmmBackward0", "to loss"),
    }


@pytest.mark.parametrize("report", [samples.stack(5, cut_in=2), samples.bare_loop(40), samples.tangle(700)])
def test_every_operation_is_in_exactly_one_small_picture(report):
    drawn = pictures(report)
    expected = sorted(node.op for node in report.graphs[0].nodes if node.kind == "op" and node.op != "TBackward0")
    assert sorted(box.op for scene in drawn for box in scene.boxes if box.kind == "op") == expected
    assert max(len(scene.boxes) for scene in drawn) <= 30
    opened = sorted(index for scene in drawn for box in scene.boxes for index in box.opens)
    assert opened == list(range(1, len(drawn)))


def test_operation_on_hundreds_of_parameters_bundles_them():
    sketch = samples.Sketch()
    drawn = pictures(sketch.report(sketch.op("StackBackward0", *(sketch.weight(f"w{n}") for n in range(300)))))
    assert captions(drawn[0]) == [("300 tensors", 1), ("StackBackward0", 1), ("loss", 1)]
    assert len({box.name for scene in drawn for box in scene.boxes if box.kind == "parameter"}) == 300


def test_boxes_do_not_overlap_and_edges_join_them(capfd):
    for scene in pictures(samples.tangle(60)):
        placed = layout.lay_out(layout.outline(scene))
        for (x, y, width, height), (other_x, other_y, other_width, other_height) in combinations(placed.boxes, 2):
            assert 2 * abs(x - other_x) >= width + other_width or 2 * abs(y - other_y) >= height + other_height
        for (_, used, _), curve in zip(scene.edges, placed.curves, strict=True):
            x, y, width, height = placed.boxes[used]
            assert abs(curve[-2] - x) <= width / 2 + 2
            assert abs(curve[-1] - y) <= height / 2 + 2
    assert capfd.readouterr().err == ""


def test_identical_blocks_share_layouts():
    drawn = atlas(samples.stack(60).graphs[0], (), budget=10_000)
    assert drawn["complete"]
    assert len(drawn["scenes"]) > 300
    assert len(drawn["layouts"]) < 20


def test_small_budget_still_reaches_the_problem():
    report = samples.tangle(3000)
    finding = replace(samples.cut_net().findings[0], nodes=(2500,))
    drawn = atlas(report.graphs[0], [finding], budget=500)
    assert not drawn["complete"]
    assert any(box.kind == "op" and box.findings for scene in drawn["scenes"] for box in scene["boxes"])


def test_loss_stays_in_the_overview_when_a_module_computed_it():
    report = samples.stack(12)
    *nodes, loss = report.graphs[0].nodes
    graph = replace(report.graphs[0], nodes=(*nodes, replace(loss, module="net.head")))
    assert captions(pictures(replace(report, graphs=(graph,)))[0])[-1] == ("loss", 1)


def test_a_model_is_opened_though_many_operations_follow_it():
    sketch = samples.Sketch()
    last = sketch.input()
    for index in range(40):
        last = sketch.linear(f"net.blocks.{index}.down", sketch.linear(f"net.blocks.{index}.up", last))
    for index in range(12):
        last = sketch.op(f"Op{index}Backward0", last, module="net" * (index < 6))
    titles = [title for title, _ in captions(pictures(sketch.report(last))[0])]
    assert titles == ["x", "net.blocks.0–39", "Op0 … Op11", "loss"]
