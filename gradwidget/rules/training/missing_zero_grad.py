from functools import partial

from gradwidget.data.wording import number
from gradwidget.fixes.builders.missing_zero_grad import add_zero_grad
from gradwidget.rules._base import Diagnoses, Diagnosis, Facts, Rule, Stage
from gradwidget.source.readings import failing_helper


def check(facts: Facts) -> Diagnoses:
    if not (reused := facts.grads.used_twice):
        yield from _left_by_another_turn(facts)
        return
    # The first pass to show it, and the largest of the gradients that it added to.
    key = min(reused, key=lambda key: (reused[key][0].id, -reused[key][0].before[key]))
    backward, update = reused[key]
    before = facts.flow.pass_before(backward.id)
    if before and not before.traced and before.before.get(key):  # it was this pass that brought tracing back
        backward = before
    group = facts.names.group(reused)
    zero_grads = [clear for clear in facts.trace.zero_grads if not clear.replaced]
    clear = f"`{facts.names.optimizer(update.optimizer)}.zero_grad()`"
    if update.optimizer is None:
        clear = f"`{facts.names.leaf(key)}.grad = None`" + " (and likewise for the others)" * (len(reused) > 1)
        if len(roots := set(map(facts.names.root, reused))) == 1 and (root := roots.pop()) is not None:
            clear = f"`{facts.names.module(root)}.zero_grad()`"
    helper = failing_helper(facts, backward)
    yield Diagnosis(
        title=f"The gradients of {group} pile up from step to step",
        details=f"When backward ran in step {facts.step(backward)}, `{facts.names.leaf(key)}.grad` still held the "
        f"gradient that the last update had used (norm {number(backward.before[key])}). The new one was added on top, "
        "and the sum was used.",
        fix=f"Run {clear} once in every step, before backward."
        + (f" The loop calls `{helper}`, but that does not clear these gradients: mend it." if helper else ""),
        patch=partial(add_zero_grad, reused),
        site=backward.place.site,
        label="adds to gradients that were already used",
        related=[
            (update.place.site, "steps on the sum"),
            (zero_grads[-1].place.site if zero_grads else None, "does not clear them in time"),
        ],
        symptom="The loss overshoots and swings, whatever the learning rate.",
        step=facts.step(backward),
        leaves=list(reused),
    )


def _left_by_another_turn(facts: Facts) -> Diagnoses:
    for backward, update in list(facts.grads.leaks.values())[:1]:
        name, group = facts.names.optimizer(update.optimizer), facts.names.group(facts.grads.leaks)
        yield Diagnosis(
            title=f"`{name}` also steps on the gradients of another optimizer's loss",
            details=f"The backward pass of the other optimizer's turn reaches {group} too. Nothing clears those "
            "gradients before this backward adds to them in the next round.",
            fix=f"Run `{name}.zero_grad()` right before this backward.",
            patch=partial(add_zero_grad, facts.grads.leaks),
            site=backward.place.site,
            label="adds to gradients that were meant for another optimizer",
            related=[(update.place.site, "steps on the sum")],
            symptom="The networks train, but each is pulled by the other's loss.",
            step=facts.step(backward),
            leaves=list(facts.grads.leaks),
        )


RULE = Rule(
    code="missing-zero-grad",
    group="training",
    stage=Stage.OPTIMIZER,
    check=check,
    summary="Gradients are not cleared between optimizer steps, so they add up.",
    why="Backward adds to `.grad` and never overwrites it, so that several losses or batches can be summed. "
    "`optimizer.step()` reads `.grad` and leaves it there. Clearing it is up to you.",
    rule_of_thumb="Every step: `zero_grad()`, `backward()`, `step()`.",
    causes=["exploding-gradient"],
    example="""
        net, x = nn.Linear(3, 1), torch.randn(8, 3)
        opt = torch.optim.SGD(net.parameters(), lr=0.1)
        for _ in range(3):
      +     opt.zero_grad()
            net(x).square().mean().backward()
            opt.step()
    """,
)
