"""For `nan-gradient`: what to do about an operation, given the values at which it failed."""

import ast
import math
from collections.abc import Sequence
from functools import partial

from gradwidget.analysis.facts import Facts
from gradwidget.data.operations import is_a, plain_name
from gradwidget.data.trace import BackwardPass, Op
from gradwidget.data.wording import number
from gradwidget.fixes.editor import Editor, need
from gradwidget.fixes.engine import Repair
from gradwidget.fixes.plan import Plan
from gradwidget.source.calls import called_name

_LOGS = ("log", "log2", "log10")
_ROOTS = ("sqrt", "rsqrt", "pow")
_ARCS = ("acos", "asin", "arccos", "arcsin", "atanh")
_NOT_NEGATIVE = ("norm", "linalg_vector_norm", "linalg_norm", "abs", "exp", "sigmoid", "softmax", "relu", "square")
ROUNDING = 1e-4  # by which a cosine may exceed 1, or a variance fall below 0, through rounding alone
_FIXES = {
    (*_LOGS, "log1p", "xlogy", "logit"): "Keep its input above zero with `.clamp(min=1e-8)`; after "
    "a softmax or a sigmoid, use `log_softmax` or `logsigmoid`.",
    (*_ROOTS, "std", "norm", "linalg_vector_norm", "hypot", "cdist"): "Keep what is under the root above zero, as in "
    "`x.clamp(min=1e-8).sqrt()`. A constant that is added after the root comes too late.",
    ("div", "reciprocal"): "Keep the divisor away from zero, as with `.clamp(min=1e-8)` if it is never negative, or "
    "leave out the entries at which it is zero before you divide.",
    (*_ARCS, "acosh"): "Keep its input strictly inside its range, as with `.clamp(-1 + 1e-6, 1 - 1e-6)`.",
    ("exp", "expm1", "sinh", "cosh"): "It overflows. Use `logsumexp`, `softmax` or `softplus`, or clamp the input.",
    ("softmax", "log_softmax", "logsumexp", "multi_head_attention_forward"): "A row is masked whole. Leave each row "
    "one open position, or mask with a large finite number.",
    ("mean", "var"): "See whether it is taken over no elements, or for a variance over a single one.",
    ("linalg_eigh", "linalg_eig", "linalg_svd", "svd"): "Two of its eigenvalues or singular values are equal, and the "
    "derivative of the vectors divides by their difference. Set them apart by adding small, different numbers to the "
    "diagonal, or use only the values, as `eigvalsh` and `svdvals` do.",
}


def advice(operation: str, operands: Sequence[float] = ()) -> str:
    name = plain_name(operation)
    if name in (*_LOGS, *_ROOTS) and operands and operands[0] < 0:
        return (
            f"Its input is negative ({number(operands[0])}), and a small added constant does not change that. If "
            "rounding is the cause, use `.clamp(min=1e-8)`; if not, make the input positive, as with `softplus`."
        )
    if name == "pow" and operands and operands[0] > 1:
        return "It overflows. Scale its input down, or work with logarithms."
    general = "Keep its input inside the range where it has a finite value and a finite derivative."
    return next((fix for names, fix in _FIXES.items() if name in names), general)


def patch(backward: BackwardPass, op: Op | None, operands: Sequence[float]) -> Repair:
    return partial(_guard_all, backward, op, operands)


def _guard_all(backward: BackwardPass, first: Op | None, operands: Sequence[float], edit: Editor) -> None:
    op = need(first)
    facts, plan = edit.facts, Plan(edit)
    _guard(edit, plan, op, operands)
    statement = edit.statement(op.place.site)
    for log in facts.timeline.ops if plain_name(op.name) in _LOGS else ():  # as `log(1 - p)` stands beside `log(p)`
        if log.name == op.name and edit.frames.node_in(log.place.stack[:1], statement):
            _guard(edit, plan, log, [0.0])
    for each in backward.non_finite_grads:
        other = facts.node_op(backward, each.node)
        if (
            other
            and other.id < op.id
            and plain_name(other.name) in (*_ROOTS, *_ARCS)
            and other.place.site != op.place.site
        ):
            _guard(edit, plan, other, each.operands)
    plan.carry_out()
    edit.start_afresh(*(facts.names.leaf(key) for key in backward.reached if facts.timeline.updates))


def _guard(edit: Editor, plan: Plan, op: Op, operands: Sequence[float]) -> None:
    """Only at the very edge of a function's domain: an input far beyond it is a mistake of another kind."""
    name, facts = plain_name(op.name), edit.facts
    need(op.dtype.endswith(("float32", "float64")) and op.place.direct and not op.writes)
    if name in ("softmax", "log_softmax"):
        _mask_with_a_number(edit, plan, op)
        return
    node = edit.expression(op.place.site)
    if name == "var" and isinstance(node, ast.Call):  # of a single value, which has no spread
        need(math.prod(need(facts.flow.operands(op))[0].shape) == math.prod(op.shape) and not node.keywords)
        plan.add(node, partial(edit.add_argument, node, "correction=0"))
        return
    value = need(operands)[0]
    is_discarded = all(facts.flow.ops[key].name == "where" for key in facts.flow.users.get(op.id, [op.id]))
    if name == "div":
        divisor = need(facts.flow.operands(op)[1:])[0]
        need(operands[1:] and operands[1] == 0 and value == 0 and _is_never_negative(facts, divisor))
        given = node.right if isinstance(node, ast.BinOp) else edit.call(node).args[-1]
        plan.add(given, partial(edit.append, given, f".clamp(min={'1e-8' if divisor.value_kind == 'float' else 1})"))
        return
    given = node.left if isinstance(node, ast.BinOp) else edit.operand(node)
    if name in _ARCS:
        need(abs(abs(value) - 1) < ROUNDING)
        limits = "(-1 + 1e-6, 1 - 1e-6)"
        if called_name(given) in ("clamp", "clip"):
            plan.add(given, lambda: edit.replace(given, f"{edit.atom(edit.operand(given))}.clamp{limits}"))
        else:
            plan.add(given, partial(edit.append, given, f".clamp{limits}"))
        return
    if name == "exp":
        need(is_discarded)
        plan.add(given, partial(edit.append, given, ".clamp(max=50)"))
        return
    need(name in (*_LOGS, *_ROOTS) and op.name != "__rpow__")
    if name == "pow" and len(op.inputs) == 2:  # a learnt exponent needs a positive base
        need(value <= 0)
        plan.add(given, partial(edit.append, given, ".clamp(min=1e-6)"))
        return
    need(value == 0 or (value < 0 and (is_discarded or (name in _ROOTS and value > -ROUNDING))))
    need(name != "pow" or all(isinstance(power, float) and power < 1 for _, power in op.arguments))
    plan.add(given, partial(edit.append, given, ".clamp(min=1e-8)"))


def _is_never_negative(facts: Facts, op: Op) -> bool:
    """A root or a standard deviation is left out: at zero, its own derivative would be the next NaN."""
    if op.value_kind == "bool" or plain_name(op.name) in _NOT_NEGATIVE:
        return True
    sources = facts.flow.operands(op)
    is_passed_on = is_a(op.name, "view", "cast") or op.name in ("sum", "mean")
    return is_passed_on and bool(sources) and _is_never_negative(facts, sources[0])


def _mask_with_a_number(edit: Editor, plan: Plan, op: Op) -> None:
    non_finite = edit.facts.trace.non_finite
    spoilt = edit.facts.flow.upstream(op.inputs, lambda each: each.id in non_finite)
    for fill in need([each for each in spoilt if each.id in non_finite and non_finite[each.id].on_purpose]):
        call = edit.call(fill.place.site, "masked_fill", "masked_fill_")
        value = need(edit.argument(call, "value", 1 + (edit.operand(call) in call.args)))
        plan.add(value, partial(edit.replace, value, "-1e9"))
