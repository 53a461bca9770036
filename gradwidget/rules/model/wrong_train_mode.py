from collections import Counter
from dataclasses import replace
from functools import partial

from gradwidget.analysis.learning.batches import FEWEST_SCORED, calling_line, calling_lines
from gradwidget.analysis.learning.objectives import is_square
from gradwidget.data.operations import is_a, plain_name
from gradwidget.data.trace import BackwardPass, Op, Site
from gradwidget.fixes.builders.wrong_train_mode import follow_the_module, score_in_eval, train_again
from gradwidget.rules._base import Diagnoses, Diagnosis, Facts, Rule, Stage
from gradwidget.rules._learning import layer_name, once_for_each_line
from gradwidget.rules._settings import at_setting, setting

_SCORING = ("view", "cast", "handle", "activation", "comparison", "step function")
_MOST_PASSES = 8  # of one line under `no_grad`, that are followed to see what becomes of their result


def check(facts: Facts) -> Diagnoses:
    ops = [op for op in facts.timeline.ops if _depends_on_mode(facts, op) and op.place.calls]
    return once_for_each_line(
        [*_deaf_to_eval(facts, ops), *_trained_in_eval(facts, ops), *_scored_in_train(facts, ops)]
    )


def _depends_on_mode(facts: Facts, op: Op) -> bool:
    if not is_a(op.name, "train mode"):
        return False
    if is_a(op.name, "norm"):
        # With no running statistics, it takes the batch's statistics in both modes.
        return not _is_active(op) or sum(each.leaf is None for each in facts.flow.operands(op)[1:]) >= 2
    share = op.argument("p", op.argument("dropout_p", 1.0 if op.name == "rrelu" else None))
    has_layers = not is_a(op.name, "recurrent") or op.argument("layers", 1) > 1
    return has_layers and isinstance(share, float) and share > 0


def _is_active(op: Op) -> bool:
    """Attention that is given a dropout probability and no flag always drops."""
    flag = op.argument("use_input_stats") if op.name == "instance_norm" else op.argument("training")
    return op.name == "scaled_dot_product_attention" or bool(flag)


def _what(op: Op) -> str:
    return op.name.replace("_", " ") if is_a(op.name, "norm") else "dropout"


def _deaf_to_eval(facts: Facts, ops: list[Op]) -> Diagnoses:
    active = {op.place.site: op for op in ops if _is_active(op) and op.place.in_eval_mode and op.place.direct}
    # Whoever passes `training=True` wants the noise, as Monte Carlo dropout does.
    deaf = [op for op in active.values() if not is_a(op.name, "norm") and facts.code.leaves_out(op, "training")]
    for op in deaf[:1]:
        has_flag = is_a(op.name, "dropout")
        yield Diagnosis(
            title=f"`{op.name}` stays on while `{facts.names.module(op.place.model)}` is in eval mode",
            details=f"The function `{op.name}` knows nothing of the module around it, and "
            + ("its `training` argument is True unless you pass one." if has_flag else "always applies `dropout_p`."),
            fix="Pass `training=self.training`, or use the layer `nn.Dropout`."
            if has_flag
            else "Pass 0 for `dropout_p` unless `self.training` is true.",
            site=op.place.site,
            label="drops values in eval mode too",
            related=[(calling_line(op.place), "called in eval mode")],
            symptom="The same input gets another answer each time.",
            patch=partial(follow_the_module, deaf),
        )


def _trained_in_eval(facts: Facts, ops: list[Op]) -> Diagnoses:
    learning: dict[int, list[Op]] = {}  # by model: its operations in passes that an update of it went by
    owners: dict[object, set[int]] = {}
    for op in ops:
        use = facts.grads.uses.get(backward) if (backward := _pass_through(facts, op)) else None
        if use and use.backward.traced:
            if use.backward not in owners:
                owners[use.backward] = {
                    key for leaf in use.updated for key in facts.names.lineage(facts.trace.leaves[leaf].module)
                }
            if op.place.model in owners[use.backward]:
                learning.setdefault(op.place.model, []).append(op)
    for model, own in learning.items():
        in_train = [op for op in own if any(flag for _, flag in op.place.calls)]
        train_steps = {facts.flow.iteration_of(op.id) for op in in_train}
        in_eval = [op for op in own if not _is_active(op) and facts.flow.iteration_of(op.id) not in train_steps]
        if len({facts.flow.iteration_of(op.id) for op in in_eval}) > 1:
            diagnosis = _left_in_eval(facts, model, in_eval[0], any(op.id < in_eval[0].id for op in in_train), ops)
            if diagnosis.severity == "note" and (loaded := setting(facts, "pretrained")):
                diagnosis = replace(diagnosis, label="returns the model in eval mode")
                diagnosis = at_setting(
                    facts, diagnosis.adding(" `from_pretrained` returns a model in eval mode."), loaded
                )
            yield diagnosis


def _pass_through(facts: Facts, op: Op) -> BackwardPass | None:
    """The backward pass of its iteration that goes through it. Two models may each have one."""
    value = op.inputs[0] if op.value_kind == "nothing" else op.id
    first = backward = None if op.switch else facts.flow.pass_after(op.id)
    while first and backward and backward.iteration == first.iteration:
        made = facts.flow.downstream([value], lambda each: each.requires_grad, backward.id)
        if any(each.id in backward.roots for each in made):
            return backward
        backward = facts.flow.pass_after(backward.id + 1)
    return None


def _left_in_eval(facts: Facts, model: int, op: Op, trained_before: bool, ops: list[Op]) -> Diagnosis:
    name, around = facts.names.module(model), facts.names.lineage(model)
    call = next((each for each in facts.trace.eval_calls[::-1] if each.module in around and each.id < op.id), None)
    between = (each for each in ops if call and call.id < each.id < op.id and each.place.model == model)
    was_for_scoring = any(not _pass_through(facts, each) for each in between)
    step = facts.step(call.iteration + 1 if call else facts.flow.iteration_of(op.id))
    effect = "keeps its old statistics" if is_a(op.name, "norm") else "drops nothing"
    is_evident = trained_before or was_for_scoring
    return Diagnosis(
        title=f"`{name}` is trained in eval mode" + f" from step {step:,} on" * (trained_before and call is not None),
        details=("It was put in eval mode, and never back in train mode. " if is_evident else "")
        + f"In eval mode, the {_what(op)} of {layer_name(facts, op)} {effect}.",
        fix=("Call" if is_evident else "Unless you mean that, call")
        + f" `{name}.train()` before the training steps"
        + ", at the start of every epoch" * trained_before
        + ".",
        site=call.place.site if call and call.place.site else calling_line(op.place),
        label="never undone" if call else "runs in eval mode",
        related=[(calling_line(op.place), "trains in eval mode")],
        severity="warning" if is_evident else "note",
        symptom="Dropout and batch norm have no effect on training.",
        step=step,
        patch=partial(train_again, name, call, op) if call else None,
    )


def _scoring_lines(facts: Facts) -> set[tuple[Site, ...]]:
    """Those whose passes end in a score and in no backward. A look at the first loss, before any training, is none."""
    training = {calling_lines(each.place) for each in facts.batches.trained}
    is_new = any(leaf.made for leaf in facts.trace.leaves.values()) and not any(
        op.place.is_through("load_state_dict") for op in facts.timeline.ops
    )
    scored = (each[-1] for each in facts.batches.scored_sets if each[-1].rows >= FEWEST_SCORED)
    return {
        calling_lines(each.first.place)
        for each in scored
        if (facts.batches.before(each) and 2 * each.known < each.rows)
        or (each.mean("eq") is not None and (facts.batches.before(each) or not (is_new or training)))
    } - training


def _scored_in_train(facts: Facts, ops: list[Op]) -> Diagnoses:
    calls: dict[object, list[Op]] = {}
    with_gradients = _scoring_lines(facts)
    for op in ops:
        is_scoring = (op.switch and op.switch.kind != "function") or calling_lines(op.place) in with_gradients
        if is_scoring and _is_active(op) and not op.place.in_eval_mode and op.place.calls[-1][1]:
            calls.setdefault(op.place, []).append(op)
    firsts = {(group[0].place.model, calling_line(group[0].place)): group for group in list(calls.values())[::-1]}
    found = [
        (group[0], score)
        for group in firsts.values()
        if not _is_sampled(facts, group)
        and (score := next(filter(None, (_score_from(facts, op) for op in group[:2])), None))
    ]
    for op, score in sorted(found)[:1]:
        name = facts.names.module(op.place.model)
        effect = (
            "uses this batch's statistics, and adds them to its running ones"
            if is_a(op.name, "norm")
            else "still drops values at random"
        )
        yield Diagnosis(
            title=f"`{name}` is scored in train mode",
            details="`no_grad` turns off gradients, and nothing else. "
            * bool(op.switch)
            + f"The {_what(op)} of {layer_name(facts, op)} {effect}, "
            "so the score is not the one that the model earns in use.",
            fix=f"Call `{name}.eval()` before you score it, and `{name}.train()` before you train it again.",
            site=calling_line(op.place),
            label="runs in train mode",
            related=[(score.place.site, "scores the result")],
            rests_on_a_gap=is_a(op.name, "norm"),  # which is harmless on the data that the batches are cut from
            severity="note" if _is_harmless(facts, op, ops) or _compares_the_modes(facts, op) else "warning",
            symptom="The validation score is noisy, and worse than it should be.",
            patch=partial(score_in_eval, facts, [each for each, _ in found]),
        )


def _is_harmless(facts: Facts, op: Op, ops: list[Op]) -> bool:
    """Batch norm alone, on the very data that the batches are taken from, finds the statistics that it should have."""
    if any(not is_a(each.name, "norm") for each in ops if each.place.model == op.place.model):
        return False
    scored, nearest = _input_of_model(facts, op), (facts.flow.pass_before(op.id), facts.flow.pass_after(op.id))
    roots = [root for each in nearest if each for root in each.roots]
    return any(each.id == scored for each in facts.flow.upstream(roots, lambda each: each.leaf is None))


def _compares_the_modes(facts: Facts, op: Op) -> bool:
    """Whether the same line also scores the same samples with the same weights in eval mode."""
    line = calling_line(op.place)
    firsts = [each[-1].first for each in facts.batches.scored_sets if calling_line(each[-1].first.place) == line]
    modes = {(each.model, each.iteration, each.inputs_key, each.place.in_eval_mode) for each in firsts}
    return len(modes) > len({each[:3] for each in modes})


def _is_sampled(facts: Facts, group: list[Op]) -> bool:
    """Whether the same input goes through the same weights again, as Monte Carlo dropout has it."""
    seen: Counter[object] = Counter()
    results = {op.id for op in group}  # a recurrent layer has several, one right after the other
    for op in [op for op in group if op.id - 1 not in results or is_a(op.name, "dropout", "norm")][:_MOST_PASSES]:
        seen[_input_of_model(facts, op), facts.flow.pass_before(op.id)] += 1
    return max(seen.values()) > 1


def _input_of_model(facts: Facts, op: Op) -> int:
    def is_inside(each: Op) -> bool:
        return each.leaf is None and each.place.calls[-1:] == op.place.calls[-1:]

    return min(each for each in facts.flow.upstream([op.id], is_inside) if each.inputs).inputs[0]


def _score_from(facts: Facts, start: Op) -> Op | None:
    """The loss or the comparison with labels that a forward pass ends in, unless it also serves a training step."""
    flow, model = facts.flow, start.place.model

    def is_inside(op: Op) -> bool:
        return bool(op.place.calls) and op.place.model == model

    def hands_on(op: Op) -> bool:
        picks = plain_name(op.name) in ("argmax", "max", "topk", "log_softmax", "log", "cat", "sub", "gather")
        return op.leaf is None and (is_inside(op) or picks or is_a(op.name, *_SCORING))  # type: ignore[arg-type]

    if start.switch and any(
        op.requires_grad and op.leaf is None and not op.switch
        for op in flow.downstream([start.id], lambda op: op.leaf is None and not op.writes)
    ):
        return None
    made = sorted(flow.downstream([start.id], hands_on))
    own = {start.id, *(op.id for op in made)}
    for op in made:
        is_against_data = any(key not in own for key in op.inputs) and not is_inside(op)
        if is_against_data and (is_a(op.name, "loss") or plain_name(op.name) in ("eq", "ne")):
            return op
        differences = (
            each for each in flow.operands(op) if plain_name(each.name) == "sub" and not own.issuperset(each.inputs)
        )
        if (is_square(op) or op.name == "abs") and not is_inside(op) and any(differences):
            return op
    return None


RULE = Rule(
    code="wrong-train-mode",
    group="model",
    stage=Stage.MODEL,
    check=check,
    summary="Dropout or batch norm is trained in eval mode, or is scored in train mode.",
    why="`train()` and `eval()` set a flag on every layer, which dropout and batch norm read. It stays as it is until "
    "the next such call, and has nothing to do with `no_grad`.",
    rule_of_thumb="Begin the training part of every epoch with `train()`, and the validation with `eval()`.",
    example="""
        net = nn.Sequential(nn.Linear(4, 8), nn.Dropout(0.5), nn.ReLU(), nn.Linear(8, 1))
        x, y = torch.randn(16, 4), torch.randn(16, 1)
        opt = torch.optim.SGD(net.parameters(), lr=0.1)
        for epoch in range(3):
      +     net.train()
            opt.zero_grad()
            nn.MSELoss()(net(x), y).backward()
            opt.step()
            net.eval()
    """,
)
