"""The table and the graph, with torch and torchviz as the oracles."""

import re
from collections import Counter

import pytest
import torchviz

MODELS = {
    "mlp": "net, x = nn.Sequential(nn.Linear(3, 4), nn.ReLU(), nn.Linear(4, 2)), torch.randn(5, 3)",
    "conv": "net, x = nn.Sequential(nn.Conv2d(1, 2, 3), nn.GroupNorm(1, 2), nn.MaxPool2d(2)), torch.randn(2, 1, 6, 6)",
    "transformer": "net, x = nn.TransformerEncoderLayer(8, 2, 16), torch.randn(3, 2, 8)",
    "shared": "net, x = nn.Sequential(*[nn.Linear(3, 3), nn.Tanh()] * 3), torch.randn(5, 3)",
}


@pytest.mark.parametrize("model", MODELS)
def test_table_agrees_with_torch(shell, model):
    shell.must_run(MODELS[model], "bystander = nn.Linear(2, 2)")
    report = shell.check("net(x).sin().sum().backward()")
    assert [(each.name, each.shape, each.grad_norm) for each in report.parameters] == [
        (f"net.{name}", tuple(each.shape), pytest.approx(each.grad.norm().item(), rel=1e-5))
        for name, each in shell.variables["net"].named_parameters()
    ]


@pytest.mark.parametrize("model", MODELS)
def test_graph_agrees_with_torchviz(shell, model):
    shell.must_run(MODELS[model])
    (graph,) = shell.check("loss = net(x).sin().sum()\nloss.backward()").graphs
    ours = {node.id: node.op for node in graph.nodes}
    dot = "".join(torchviz.make_dot(shell.variables["loss"]).body)
    theirs = dict(re.findall(r"(\d+) \[label=(\w+)\]", dot))  # the boxes of tensors have a colour as well
    edges = {edge for edge in re.findall(r"(\d+) -> (\d+)", dot) if theirs.keys() >= set(edge)}
    assert Counter(ours.values()) == Counter(theirs.values())
    assert Counter((ours[a], ours[b]) for a, b in graph.edges) == Counter((theirs[a], theirs[b]) for a, b in edges)


def test_norm_is_that_of_the_last_backward_though_zero_grad_follows(shell):
    shell.must_run(MODELS["mlp"])
    report = shell.check("net(x).sum().backward()\nnorm = net[0].weight.grad.norm().item()\nnet.zero_grad()")
    assert report.parameters[0].grad_norm == pytest.approx(shell.variables["norm"])


def test_each_none_has_its_reason(shell):
    report = shell.check("""\
net = nn.ModuleDict({name: nn.Linear(2, 2, bias=False) for name in ("frozen", "idle", "dropped", "cut", "fine")})
net.frozen.requires_grad_(False)
x = net.frozen(torch.randn(3, 2))
net.dropped(x)
net.fine(net.cut(x).detach()).sum().backward()""")
    assert {each.name.split(".")[1]: (each.status, each.reason) for each in report.parameters} == {
        "frozen": ("frozen", "frozen at line 3 of Cell In[3]"),
        "idle": ("none", "never called"),
        "dropped": ("none", "result dropped at line 5 of Cell In[3]"),
        "cut": ("none", "cut at line 6 of Cell In[3]"),
        "fine": ("ok", None),
    }


def test_leaves_that_named_parameters_misses(shell):
    report = shell.check("""\
net, bare = nn.Module(), torch.ones(2, requires_grad=True)
net.layers = [nn.Linear(2, 1, bias=False)]
net.layers[0](bare).backward()""")
    assert {each.name: each.status for each in report.parameters} == {"net.layers[0].weight": "ok", "bare": "ok"}


def test_layer_that_was_replaced_before_any_use_is_not_listed(shell):
    report = shell.check(MODELS["mlp"] + "\nnet[2] = nn.Linear(4, 1)\nnet(x).sum().backward()")
    assert [each.status for each in report.parameters] == ["ok"] * 4


def test_loss_with_no_graph_shows_the_part_that_fell_off(shell):
    shell.must_run(MODELS["mlp"])
    report = shell.check("loss = net(x).argmax(1).float().mean()\nloss.backward()")
    (graph,) = report.graphs
    assert [node.op for node in graph.nodes if node.mark == "cut"] == ["argmax"]
    assert {node.name for node in graph.nodes if node.kind == "parameter"} == {each.name for each in report.parameters}
    assert {node.flow for node in graph.nodes} == {"unreached"}
