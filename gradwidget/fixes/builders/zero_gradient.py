"""For `zero-gradient`: the causes that have one repair. A dead or saturated unit has many."""

import ast

from gradwidget.data.operations import is_a
from gradwidget.data.trace import Op
from gradwidget.fixes.editor import Editor, need, of_type
from gradwidget.source.code import text


def other_dimension(op: Op, edit: Editor) -> None:
    """For a softmax over one entry. A column of scores may as well be attention weights, which multiply something."""
    is_layer = op.place.is_through("forward")
    call = edit.layer(op) if is_layer else edit.call(op.place.site, "softmax", "log_softmax")
    position = int(not is_layer and edit.operand(call) in call.args)
    if op.shape[-1] > 1:
        need(sum(side > 1 for side in op.shape) == 1 or op.argument("dim") == 0)
        edit.set_argument(call, "dim", "-1", position)
        return
    flow = edit.facts.flow
    users = [
        each for each in flow.downstream([op.id], lambda each: is_a(each.name, "view")) if not is_a(each.name, "view")
    ]
    need(op.name == "softmax" and not any(each.name in ("topk", "max") for each in flow.operands(op)))
    if any(is_a(each.name, "product") for each in users):  # weights over the positions
        need(len(op.shape) in (2, 3) and op.shape[-2] > 1)
        need(len(op.shape) == 3 or all(each.leaf is not None for each in flow.operands(op)))  # else that is the batch
        edit.set_argument(call, "dim", str(len(op.shape) - 2), position)
        return
    need(len(op.shape) == 2)
    need(not any(each.name in ("cross_entropy", "nll_loss", "binary_cross_entropy_with_logits") for each in users))
    if is_layer:
        edit.replace(call, f"{edit.spelled('torch.nn.Sigmoid', call)}()")
    else:
        edit.replace(call, f"{edit.atom(edit.operand(call))}.sigmoid()")


def read_both_ends(recurrent: Op, taken: Op, edit: Editor) -> None:
    """The second half of each position's features is the backward direction's, which ends at position 0."""
    node = of_type(edit.expression(taken.place.site), ast.Subscript)
    index = [text(each) for each in getattr(node.slice, "elts", [node.slice])]
    states, layer = edit.facts.flow.operands(taken)[0], edit.layer(recurrent)
    need(len(states.shape) == 3 and index in ([":", "-1"], [":", "-1", ":"], ["-1"], ["-1", ":", ":"]))
    need("bidirectional=True" in map(text, layer.keywords))
    name = edit.named(node.value, "states")
    last, first = (":, -1", ":, 0") if index[0] == ":" else ("-1, :", "0, :")
    half = edit.unused_name("half", node)
    edit.insert_before(node, f"{half} = {name}.shape[-1] // 2")
    edit.replace(
        node, f"{edit.spelled('torch.cat', node)}([{name}[{last}, :{half}], {name}[{first}, {half}:]], dim=-1)"
    )
