from functools import partial

from gradwidget.fixes.builders.integer_requires_grad import repair
from gradwidget.rules._base import (
    Diagnoses,
    Diagnosis,
    Facts,
    Rule,
    Stage,
    call_sites,
    errors,
)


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
            patch=partial(repair, place.site),
            site=place.site,
            label="asks an integer or bool tensor to require grad",
            related=call_sites(place.stack),
            severity="error",
        )


RULE = Rule(
    code="integer-requires-grad",
    group="autograd_api",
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
