import ast
from contextlib import suppress
from functools import partial

from gradwidget.data.trace import BackwardPass, OptimizerStep
from gradwidget.data.wording import number
from gradwidget.fixes import order
from gradwidget.fixes.draft import NoPatch
from gradwidget.fixes.leaves import owners
from gradwidget.fixes.updates import optimizer_at, passes_of, place_for_clearing
from gradwidget.rules._base import Diagnoses, Diagnosis, Editor, Facts, Rule, Stage, need
from gradwidget.source.calls import called_name, mentions
from gradwidget.source.frames import Frames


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
    helper = _failing_helper(facts, backward)
    yield Diagnosis(
        title=f"The gradients of {group} pile up from step to step",
        details=f"When backward ran in step {facts.step(backward)}, `{facts.names.leaf(key)}.grad` still held the "
        f"gradient that the last update had used (norm {number(backward.before[key])}). The new one was added on top, "
        "and the sum was used.",
        fix=f"Run {clear} once in every step, before backward."
        + (f" The loop calls `{helper}`, but that does not clear these gradients: mend it." if helper else ""),
        patch=partial(_clear, reused),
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
            patch=partial(_clear, facts.grads.leaks),
            site=backward.place.site,
            label="adds to gradients that were meant for another optimizer",
            related=[(update.place.site, "steps on the sum")],
            symptom="The networks train, but each is pulled by the other's loss.",
            step=facts.step(backward),
            leaves=list(facts.grads.leaks),
        )


def _clear(stale: dict[int, tuple[BackwardPass, OptimizerStep]], edit: Editor) -> None:
    by_line: dict[object, tuple[OptimizerStep, set[int]]] = {}
    for key, (_, update) in stale.items():
        by_line.setdefault((update.optimizer, update.place.stack), (update, set()))[1].add(key)
    for update, leaves in by_line.values():
        passes = passes_of(edit, update, leaves)
        need(not _failing_helper(edit.facts, passes[0]))
        statement, is_below = place_for_clearing(edit, update, passes)
        if update.optimizer is None:
            _clear_by_hand(edit, update, leaves, passes[0], None if is_below else statement)
            continue
        name = optimizer_at(edit, update.optimizer, passes[0], statement)
        named = order.uses_of(f"{name}.zero_grad", edit.code.scope(statement))
        if uncalled := [each for each in named if isinstance(edit.code.parent(each), ast.Expr)]:
            edit.append(uncalled[0], "()")
        elif beside := _clears_another_below(edit, update):
            edit.insert_after(beside, f"{name}.zero_grad()")
        elif not is_below and _is_stepped_on_a_condition(edit, update, statement):  # it may not exist yet
            edit.insert_before(statement, "\n".join(_clearing_of(edit, leaves, passes[0], statement)))
        else:
            (edit.insert_after if is_below else edit.insert_before)(statement, f"{name}.zero_grad()")


def _failing_helper(facts: Facts, backward: BackwardPass) -> str:
    """A function that the loop calls to clear gradients by hand. The mistake is then in that."""
    loops = Frames(facts.code).loops(backward.place.stack)
    called = {called_name(node) for loop in loops[:1] for node in ast.walk(loop)}
    functions = (node for tree in facts.code.trees() for node in ast.walk(tree) if isinstance(node, ast.FunctionDef))
    for function in (each for each in functions if each.name in called):
        stores = (
            each for each in ast.walk(function) if isinstance(each, ast.Attribute) and type(each.ctx) is ast.Store
        )
        clears = any(each.attr == "grad" for each in stores) or (
            mentions(function, "grad") and mentions(function, "zero_")
        )
        updates = mentions(function, "backward", "add_", "sub_") or any(
            type(each) is ast.AugAssign for each in ast.walk(function)
        )
        if clears and not updates:
            return function.name
    return ""


def _clears_another_below(edit: Editor, update: OptimizerStep) -> ast.stmt | None:
    """Where the loop clears after the step, though not these gradients, the new line goes beside that one."""
    later = order.after(edit, edit.statement(update.place.site))
    return next(
        (each for each in later[:1] if isinstance(each, ast.Expr) and called_name(each.value) == "zero_grad"), None
    )


def _is_stepped_on_a_condition(edit: Editor, update: OptimizerStep, statement: ast.stmt) -> bool:
    step = edit.statement(update.place.site)
    holder = edit.code.parent(step)
    is_tested = isinstance(holder, ast.If) and not order.reads(holder.test).isdisjoint(order.reads(step) - {"self"})
    return is_tested and holder not in [*edit.code.ancestors(statement)]


def _clearing_of(edit: Editor, leaves: set[int], first: BackwardPass, at: ast.stmt) -> list[str]:
    modules = {each.name for each in edit.facts.trace.modules.values()}
    names = {name: edit.name(name, first.place.stack, at) for name in owners(edit.facts, leaves)}
    return [
        f"{spelling}.zero_grad()" if name in modules else f"{spelling}.grad = None" for name, spelling in names.items()
    ]


def _clear_by_hand(
    edit: Editor, update: OptimizerStep, leaves: set[int], first: BackwardPass, anchor: ast.stmt | None
) -> None:
    facts = edit.facts
    if anchor:
        with suppress(NoPatch):  # they may have no names there
            edit.insert_before(anchor, "\n".join(_clearing_of(edit, leaves, first, anchor)))
            return
    writes = [op for op, key in facts.timeline.leaf_writes if key in leaves and op.id in facts.flow.from_gradient]
    for statement in dict.fromkeys(edit.statement(op.place.site) for op in writes):
        for gradient in need(sorted(name for name in order.reads(statement) if name.endswith(".grad"))):
            need(gradient not in order.reads(*order.after(edit, statement)))
            edit.insert_after(statement, f"{gradient} = None")


RULE = Rule(
    code="missing-zero-grad",
    stage=Stage.OPTIMIZER,
    check=check,
    summary="Gradients are not cleared between optimizer steps, so they add up.",
    why="Backward adds to `.grad` and never overwrites it, so that several losses or batches can be summed. "
    "`optimizer.step()` reads `.grad` and leaves it there. Clearing it is up to you.",
    rule_of_thumb="Every step: `zero_grad()`, `backward()`, `step()`.",
    explains=["exploding-gradient"],
    example="""
        net, x = nn.Linear(3, 1), torch.randn(8, 3)
        opt = torch.optim.SGD(net.parameters(), lr=0.1)
        for _ in range(3):
      +     opt.zero_grad()
            net(x).square().mean().backward()
            opt.step()
    """,
)
