from __future__ import annotations

from collections.abc import Iterator

from gradwidget.analysis.facts import Facts
from gradwidget.analysis.names import number
from gradwidget.data.trace import Clear, Pass, Update
from gradwidget.rules._base import Diagnosis, Rule, Stage


def check(facts: Facts) -> Iterator[Diagnosis]:
    spent: set[int] = set()  # an update has used their present `.grad`
    piled: dict[int, Pass] = {}
    reused: dict[int, tuple[Pass, Update]] = {}
    read = {source.leaf for _, source in facts.timeline.reads}
    for event in facts.timeline.events:
        if isinstance(event, int):
            spent, piled = set(), {}
        elif isinstance(event, Clear):
            spent -= event.leaves
            piled = {key: each for key, each in piled.items() if key not in event.leaves} if piled else piled
        elif isinstance(event, Pass):
            for key in spent & event.reached:
                if event.before.get(key):
                    piled[key] = event
                else:
                    spent.discard(key)
        elif isinstance(event, Update):
            used = event.fed if event.optimizer else event.fed & read  # by hand, it may go by other gradients
            for key in used & piled.keys():
                reused.setdefault(key, (piled.pop(key), event))
            spent |= used
    if not reused:
        return
    key, (backward, update) = next(iter(reused.items()))
    before = facts.flow.pass_before(backward.id)
    if before and not before.traced and before.before.get(key):  # it was this pass that brought tracing back
        backward = before
    group = facts.names.group(reused)
    clears = [clear for clear in facts.trace.clears if not clear.replaced]
    clear = f"`{facts.names.optimizer(update.optimizer)}.zero_grad()`"
    if update.optimizer is None:
        clear = f"`{facts.names.leaf(key)}.grad = None`" + " (and likewise for the others)" * (len(reused) > 1)
    yield Diagnosis(
        f"The gradients of {group} pile up from step to step",
        f"When backward ran in step {backward.step}, `{facts.names.leaf(key)}.grad` still held the gradient that "
        f"the last update had used (norm {number(backward.before[key])}). The new one was added on top, and the sum "
        "was used.",
        f"Run {clear} once in every step, before backward.",
        backward.place.site,
        "adds to gradients that were already used",
        [
            (update.place.site, "steps on the sum"),
            (clears[-1].place.site if clears else None, "does not clear them in time"),
        ],
        symptom="The loss overshoots and swings, whatever the learning rate.",
        step=backward.step,
        leaves=list(reused),
    )


RULE = Rule(
    code="missing-zero-grad",
    stage=Stage.OPTIMIZER,
    check=check,
    kind="Gradients are not cleared between optimizer steps, so they add up.",
    why="Backward adds to `.grad` and never overwrites it, so that several losses or batches can be summed. "
    "`optimizer.step()` reads `.grad` and leaves it there. Clearing it is up to you.",
    rule_of_thumb="Every step: `zero_grad()`, `backward()`, `step()`.",
    explains=["exploding-gradient"],
    broken="""
        net, x = nn.Linear(3, 1), torch.randn(8, 3)
        opt = torch.optim.SGD(net.parameters(), lr=0.1)
        for _ in range(3):
            net(x).square().mean().backward()
            opt.step()
    """,
    repaired="""
        net, x = nn.Linear(3, 1), torch.randn(8, 3)
        opt = torch.optim.SGD(net.parameters(), lr=0.1)
        for _ in range(3):
            opt.zero_grad()
            net(x).square().mean().backward()
            opt.step()
    """,
)
