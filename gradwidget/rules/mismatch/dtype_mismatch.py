from functools import partial

from gradwidget.analysis.learning import origins
from gradwidget.analysis.learning.origins import called
from gradwidget.analysis.refusal import MOST_LINES, Refusal, Value, message, refusal
from gradwidget.data.operations import is_a, plain_name
from gradwidget.data.trace import Op
from gradwidget.fixes.builders.dtype_mismatch import METHODS, convert
from gradwidget.rules._base import Diagnoses, Diagnosis, Facts, Related, Rule, Stage, errors

_INDEX_AT = {"embedding": 0, "one_hot": 0, "gather": 1, "scatter": 1, "index_select": 1, "getitem": 1, "nll_loss": 1}


def check(facts: Facts) -> Diagnoses:
    if facts.error is not errors.WRONG_DTYPE or (refused := refusal(facts)) is None:
        return
    if (found := _odd_one(refused)) is None:
        yield Diagnosis(
            title=f"The dtypes do not fit in {refused.name}",
            details=f"In PyTorch's words: {message(facts)}.",
            fix="Print the `.dtype` of each tensor on this line, and convert the odd one where it is made.",
            site=refused.site,
            label="raised here",
            severity="error",
        )
        return
    value, wanted = found
    chain = _history(facts, value.op)
    origin = chain[-1] if chain else None
    made, method = origins.site(facts, origin) if origin else None, f".{METHODS.get(wanted, 'to')}()"
    is_from_numpy = origin is not None and origin.from_python and value.dtype == "float64"
    why = (
        " NumPy's default is float64, and a tensor made from an array keeps the array's dtype." if is_from_numpy else ""
    )
    steps: list[Related] = [
        (op.place.site, f"{called(facts, op)} keeps it {value.dtype}") for op in chain[-2::-1] if op.place.direct
    ]
    is_at_the_cast = origin is not None and is_a(origin.name, "cast")
    yield Diagnosis(
        title=f"{refused.name} needs {wanted}, and is given {value.dtype}",
        details=(
            f"The tensor of shape {list(value.shape)} has been {value.dtype} since "
            + ("the line shown." if made else "before tracing began.")
        )
        + why,
        fix=f"Convert it to {wanted} there instead."
        if is_at_the_cast
        else f"Convert it where it is made, with `{method}` or `dtype=torch.{wanted}`.",
        site=made or refused.site,
        label=f"makes it {value.dtype}" if made else f"is given {value.dtype}",
        related=[
            *list({site: (site, label) for site, label in steps}.values())[-MOST_LINES:],
            (refused.site, f"needs {wanted}"),
        ],
        severity="error",
        patch=partial(convert, facts, refused, chain, made, wanted),
    )


def _odd_one(refused: Refusal) -> tuple[Value, str] | None:
    """The operand that has the wrong dtype, and the right one."""
    name, data = plain_name(refused.function), refused.data
    at = _INDEX_AT.get(name, 1 if name == "cross_entropy" and len({each.shape for each in data[:2]}) > 1 else None)
    if at is not None and len(data) > (at := min(at, len(data) - 1)) >= 0 and data[at].dtype != "int64":
        return data[at], "int64"
    floats = [each.dtype for each in (refused.weight, *data) if each and "float" in each.dtype]
    is_models = [each.dtype for each in data if each.op and each.op.requires_grad and is_a(name, "loss")]
    wanted = (
        refused.weight.dtype
        if refused.weight
        else next(iter(is_models), "float32" if "float32" in floats or not floats else floats[0])
    )
    odd = next((each for each in data if each.dtype and each.dtype != wanted), None)
    return (odd, wanted) if odd and "float" in wanted else None


def _history(facts: Facts, op: Op | None) -> list[Op]:
    """From a value back to the first one of its dtype."""
    found = []
    while op is not None:
        found.append(op)
        op = next((each for each in facts.flow.operands(op) if each.dtype == op.dtype and op.leaf is None), None)
    return found


RULE = Rule(
    code="dtype-mismatch",
    group="mismatch",
    stage=Stage.MODEL,
    check=check,
    summary="Two dtypes do not fit together.",
    why="Layers and losses do not convert their arguments. Weights are float32 unless you change them, NumPy's floats "
    "are float64, and class numbers and other indices must be int64.",
    rule_of_thumb="Give every tensor its dtype where you make it: float32 for values, int64 for indices.",
    messages=[errors.WRONG_DTYPE],
    example="""
      - x = torch.tensor([[1, 2], [3, 4]])
      + x = torch.tensor([[1, 2], [3, 4]], dtype=torch.float32)
        nn.Linear(2, 1)(x).square().mean().backward()
    """,
)
