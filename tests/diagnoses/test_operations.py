"""The table of operations, against torch itself."""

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
