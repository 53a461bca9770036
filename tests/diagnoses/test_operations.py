"""The table of operations, against torch itself."""

import inspect

import pytest
import torch

from gradwidget.data.operations import TABLE, can_make_nan, is_a, plain_name

OURS = {"rewrap", "set_data", "set_grad", "set_requires_grad", "version", "alias", "accumulate_grad"}


@pytest.mark.skipif(torch.__version__ < (2, 4), reason="it has no `rms_norm` yet")
def test_every_name_is_one_of_torchs():
    homes = (torch, torch.Tensor, torch.nn.functional, torch.nn.utils, torch.ops.aten, torch._C)
    known = {name for name in TABLE if any(hasattr(home, each) for home in homes for each in (name, f"_{name}"))}
    assert set(TABLE) - known - {plain_name("mT")} <= OURS


def test_in_place_method_that_is_not_marked_has_another_form():
    methods = [name for name in dir(torch.Tensor) if name.endswith("_") and not name.startswith("_")]
    unmarked = [name for name in methods if not is_a(name, "overwrites", "in place only")]
    assert [name for name in unmarked if not hasattr(torch.Tensor, name[:-1])] == []


@pytest.mark.parametrize("name", ["mul", "mul_", "__rmul__", "MulBackward0"])
def test_forms_of_one_operation_share_a_row(name):
    assert plain_name(name) == "mul"
    assert is_a(name, "product")


@pytest.mark.parametrize(
    ("node", "can"),
    [
        ("MvBackward0", False),
        ("MaxPool2DWithIndicesBackward0", False),
        ("MvlgammaBackward0", True),
        ("TanhBackward", True),
    ],
)
def test_nodes_are_matched_whole_and_a_custom_one_never(node, can):
    assert can_make_nan(node) == can


def layers_of_torch():
    """Each with the names that its `forward` uses."""
    kinds = (each for each in vars(torch.nn).values() if isinstance(each, type) and issubclass(each, torch.nn.Module))
    return {kind: set(kind.forward.__code__.co_names) for kind in kinds if hasattr(kind.forward, "__code__")}


def test_the_table_has_every_loss_of_torch():
    losses = {kind: names for kind, names in layers_of_torch().items() if issubclass(kind, torch.nn.modules.loss._Loss)}
    assert len(losses) > 20
    assert [kind for kind, names in losses.items() if not any(is_a(name, "loss") for name in names)] == []


def test_the_table_has_every_function_that_depends_on_the_train_mode():
    python = {name: each for name, each in vars(torch.nn.functional).items() if inspect.isfunction(each)}
    flagged = {name for name, each in python.items() if "training" in inspect.signature(each).parameters}
    assert "dropout" in flagged
    assert [name for name in flagged if not name.startswith("_") and not is_a(name, "train mode")] == []


def test_the_table_has_every_layer_that_depends_on_the_train_mode():
    layers = {kind: names for kind, names in layers_of_torch().items() if "training" in names}
    # These only choose a faster way to the same result, or hand on to layers of their own.
    indifferent = {torch.nn.TransformerEncoder, torch.nn.TransformerEncoderLayer}
    assert torch.nn.LSTM in layers
    assert {
        kind for kind, names in layers.items() if not any(is_a(name, "train mode") for name in names)
    } <= indifferent
