import gc
import weakref
from xml.etree import ElementTree

import pygraphviz
import pytest
import torch
from torch import nn
from views import samples

from gradwidget import make_dot


def fills(graph):
    parsed = pygraphviz.AGraph(string=graph.source)
    return {node.attr["label"].split("\\n")[0]: node.attr["fillcolor"] for node in parsed.nodes()}


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_it_is_torchvizs_graph_in_the_callers_names():
    import torchviz

    net = nn.Sequential(nn.Linear(2, 3), nn.ReLU(), nn.Linear(3, 1))
    extras = [nn.Linear(1, 1)]
    loss = extras[0](net(torch.ones(4, 2))).sum()
    graph = make_dot(loss)
    ours, theirs = (pygraphviz.AGraph(string=each.source) for each in (graph, torchviz.make_dot(loss)))
    assert (len(ours.nodes()), len(ours.edges())) == (len(theirs.nodes()), len(theirs.edges()))
    assert {"loss", "net.0.weight", "net.2.bias", "extras[0].weight", "ReluBackward0"} <= set(fills(graph))


def test_parameters_are_coloured_and_labelled_by_status():
    fine, dead, broken, fresh = (torch.zeros(2, requires_grad=True) for _ in range(4))
    loss = (3e30 * fine + 0 * dead + broken.sqrt() + fresh).sum()
    loss.backward()
    fresh.grad = None
    graph = make_dot(loss)
    colours = fills(graph)
    assert [colours[name] for name in ("fine", "dead", "broken", "fresh")] == [
        "palegreen",
        "gold",
        "salmon",
        "lightblue",
    ]
    for words in ("grad norm: 4.24e+30", "grad: zero", "grad: NaN or Inf", "grad: None"):
        assert words in graph.source


def test_it_displays_with_no_dot_program_and_names_stay_text(monkeypatch, capfd):
    monkeypatch.setenv("PATH", "")
    weight = torch.ones(1, requires_grad=True)
    bundle = make_dot(weight * 2, {samples.HOSTILE: weight})._repr_mimebundle_()
    assert samples.HOSTILE in list(ElementTree.fromstring(bundle["image/svg+xml"]).itertext())
    assert capfd.readouterr().err == ""


def test_tensor_without_a_graph_says_so():
    assert "has no graph" in make_dot(torch.ones(1)).source


def test_it_keeps_no_tensor_alive():
    holder = {"loss": torch.ones(1, requires_grad=True).exp()}
    alive = weakref.ref(holder["loss"])
    gc.disable()
    try:
        graph = make_dot(holder["loss"])
        holder.clear()
        assert alive() is None
    finally:
        gc.enable()
    assert "ExpBackward0" in graph.source


def test_what_cannot_be_drawn_gets_a_clear_error():
    with pytest.raises(TypeError, match="needs a tensor"):
        make_dot(nn.Linear(1, 1))
    deep = torch.ones(1, requires_grad=True)
    for _ in range(5000):
        deep = deep * 1
    with pytest.raises(ValueError, match="too deep"):
        make_dot(deep)
    freed = torch.ones(1, requires_grad=True).exp()
    freed.backward()
    with pytest.raises(ValueError, match="freed"):
        make_dot(freed, show_saved=True)


def test_params_may_be_pairs_but_need_names():
    layers = {"hidden": [nn.Linear(2, 1)]}
    loss = layers["hidden"][0](torch.ones(2)).sum()
    assert "weight" in make_dot(loss, params=layers["hidden"][0].named_parameters()).source
    for nameless in (layers["hidden"][0].parameters(), layers["hidden"][0]):
        with pytest.raises(TypeError, match="named_parameters"):
            make_dot(loss, params=nameless)
