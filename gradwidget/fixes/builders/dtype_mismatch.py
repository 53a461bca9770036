"""Patches for `dtype-mismatch`."""

import ast

from gradwidget.analysis.facts import Facts
from gradwidget.analysis.refusal import Refusal
from gradwidget.data.operations import is_a
from gradwidget.data.trace import Op, Site
from gradwidget.fixes.editor import Editor, need
from gradwidget.source.calls import called_name

METHODS = {
    "float32": "float",
    "float64": "double",
    "float16": "half",
    "bfloat16": "bfloat16",
    "int64": "long",
    "bool": "bool",
}


def convert(facts: Facts, refused: Refusal, chain: list[Op], made: Site | None, wanted: str, edit: Editor) -> None:
    origin, method = need(chain)[-1], need(METHODS.get(wanted))
    if wanted == "int64" and "float" in origin.dtype:  # rounding would hide that these are no whole numbers at all
        need(
            all(
                is_a(op.name, "view", "cast", "join", "constant", "constructor") or op.writes or op.name == "input"
                for op in chain
            )
            and not chain[0].requires_grad
        )
    need(origin.dtype != "uint8" and made and (origin.place.direct or origin.name == "input"))
    node = edit.node(made)
    call = edit.assignment(node).value if isinstance(node, ast.Assign) else edit.expression(node)
    need(not isinstance(call, ast.Tuple))
    if isinstance(call, ast.Call) and (edit.argument(call, "dtype") or is_a(origin.name, "constant", "constructor")):
        edit.set_argument(call, "dtype", edit.spelled(f"torch.{method if wanted == 'int64' else wanted}", call))
    elif called_name(call) in METHODS.values():
        edit.rename(call, method)
    else:
        edit.append(call, f".{method}()")
