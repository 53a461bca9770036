import ast
from functools import partial

from gradwidget.data.operations import is_a
from gradwidget.data.trace import Site
from gradwidget.fixes import order
from gradwidget.rules._base import (
    Diagnoses,
    Diagnosis,
    Editor,
    Facts,
    Rule,
    Stage,
    call_sites,
    errors,
    need,
    of_type,
)
from gradwidget.source.calls import called_name
from gradwidget.source.code import text

_TAKE_INDICES = ("gather", "index_select", "scatter", "one_hot", "cross_entropy", "nll_loss")


def check(facts: Facts) -> Diagnoses:
    if facts.error is errors.INTEGER and facts.failure:
        place = facts.failure.place
        name = facts.code.assigned(place.site) or facts.code.operand(place.site)
        yield Diagnosis(
            title=f"`{name}` holds whole numbers or booleans, which cannot require grad"
            if name
            else RULE.summary.rstrip("."),
            details="This line asks for a gradient on a tensor that is not floating point. `nn.Parameter` asks by "
            "default.",
            fix="If it should learn, make it floating point: `1.0` for `1`, or `.float()`. If it is a fixed mask or "
            "index, use `register_buffer`. For token ids, take the gradient at their embeddings.",
            patch=partial(_repair, place.site),
            site=place.site,
            label="asks an integer or bool tensor to require grad",
            related=call_sites(place.stack),
            severity="error",
        )


def _repair(site: Site | None, edit: Editor) -> None:
    """A mask, an index or a code stays fixed. Other whole numbers are meant to have a gradient, and become floats."""
    failed = edit.call(site, "Parameter", "tensor", "arange", "requires_grad_")
    made = max(edit.facts.flow.operands(edit.facts.failed_op) or edit.facts.timeline.ops, default=None)
    is_index = _is_used_as_an_index(edit, failed)
    if called_name(failed) == "Parameter":
        is_cast = bool(made and is_a(made.name, "cast"))
        if is_index or is_cast or (made and made.value_kind == "bool"):
            edit.set_argument(failed, "requires_grad", "False", position=1)
            return
    need(not is_index)
    statement = edit.statement(failed)
    later = (node for each in (statement, *order.after(edit, statement)) for node in ast.walk(each))
    for call in (each for each in later if isinstance(each, ast.Call) and each is not failed and _asks(each)):
        if (numbers := _constructor(edit, call)) and _is_typed_in(numbers):
            edit.set_argument(numbers, "dtype", edit.spelled("torch.float32", call))
    if numbers := _constructor(edit, failed):
        edit.set_argument(numbers, "dtype", edit.spelled("torch.float32", failed))
        return
    tensor = edit.operand(edit.call(failed, "requires_grad_"))
    if isinstance(statement, ast.Expr):
        edit.insert_before(statement, f"{edit.text(of_type(tensor, ast.Name))} = {edit.text(tensor)}.float()")
    else:
        edit.append(tensor, ".float()")


def _asks(call: ast.Call) -> bool:
    flags = [text(each) for each in call.keywords]
    is_on = called_name(call) in ("Parameter", "requires_grad_") and "requires_grad=False" not in flags
    return is_on or "requires_grad=True" in flags


def _constructor(edit: Editor, call: ast.Call) -> ast.Call | None:
    """The `torch.tensor` or `torch.arange` with no dtype that this call is, or is given."""
    if called_name(call) in ("Parameter", "requires_grad_"):
        given = edit.definitions.resolved(
            need(call.args)[0] if called_name(call) == "Parameter" else edit.operand(call)
        )
        return _constructor(edit, given) if isinstance(given, ast.Call) else None
    return call if called_name(call) in ("tensor", "arange") and not edit.argument(call, "dtype") else None


def _is_typed_in(call: ast.Call) -> bool:
    """Whether it is given nothing but whole numbers."""
    leaves = [
        each for argument in call.args for each in ast.walk(argument) if isinstance(each, (ast.Constant, ast.Name))
    ]
    return bool(leaves) and all(type(getattr(each, "value", None)) is int for each in leaves)


def _is_used_as_an_index(edit: Editor, call: ast.Call) -> bool:
    name = edit.code.assigned(edit.code.site(call)) or edit.code.operand(edit.code.site(call))
    nodes = [node for tree in edit.code.trees() for node in ast.walk(tree)]
    indices = [node.slice for node in nodes if isinstance(node, ast.Subscript)]
    indices += [node for node in nodes if isinstance(node, ast.Call) and called_name(node) in _TAKE_INDICES]
    has_ids = any("Embedding" in called_name(node) for node in nodes) and called_name(call) != "Parameter"
    return has_ids or bool(order.uses_of(name, *indices))


RULE = Rule(
    code="integer-requires-grad",
    stage=Stage.SETUP,
    check=check,
    summary="An integer or bool tensor is asked to require grad.",
    why="A derivative is about very small changes, and whole numbers cannot change by a little. "
    "`torch.tensor([1, 2])` is an integer tensor, because its entries have no decimal point.",
    rule_of_thumb="What learns is floating point; indices and masks are buffers.",
    messages=[errors.INTEGER],
    example="""
      - w = torch.tensor([1, 2, 3], requires_grad=True)
      + w = torch.tensor([1.0, 2.0, 3.0], requires_grad=True)
    """,
)
