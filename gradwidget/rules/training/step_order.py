from gradwidget.rules._base import Diagnoses, Facts, Rule, Stage, errors
from gradwidget.rules.training._missing_calls import (
    never_stepped,
    never_updated_by_hand,
    no_backward,
    no_backward_in_its_turn,
    no_more_backward,
    outside_the_loop,
)
from gradwidget.rules.training._wiped_gradients import thrown_away


def check(facts: Facts) -> Diagnoses:
    missing = [*no_backward(facts)] or [*no_backward_in_its_turn(facts), *never_stepped(facts)]
    yield from (*missing, *no_more_backward(facts), *never_updated_by_hand(facts), *outside_the_loop(facts))
    # Where a call is missing or a cut is in the way, gradients are wiped unused too, and the wiping line is innocent.
    passes = [each.spot.backward for each in missing] + [each.backward for each in facts.blocked if not each.intended]
    wiped = thrown_away(facts, {each.place for each in passes if each})
    yield from (each for each in wiped if all(set(other.leaves).isdisjoint(each.leaves) for other in missing))


RULE = Rule(
    code="step-order",
    group="training",
    stage=Stage.LOOP,
    check=check,
    summary="`zero_grad`, `backward` and `step` are in an order that throws the gradients away, or one is missing.",
    why="The three calls talk to each other only through `.grad`: backward adds to it, `step` reads it and `zero_grad` "
    "wipes it. A step that finds no gradient does nothing, and does not say so.",
    rule_of_thumb="Every step: `zero_grad()`, `backward()`, `step()`.",
    messages=[errors.NOTHING_TO_UNSCALE],
    causes=["grad-read-at-wrong-time", "missing-zero-grad"],
    example="""
        net, x = nn.Linear(3, 1), torch.randn(8, 3)
        opt = torch.optim.SGD(net.parameters(), lr=0.1)
        for _ in range(3):
      +     opt.zero_grad()
            net(x).square().mean().backward()
      -     opt.zero_grad()
            opt.step()
    """,
)
