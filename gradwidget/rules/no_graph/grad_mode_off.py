from dataclasses import replace
from functools import partial

from gradwidget.data.trace import GradModeChange
from gradwidget.fixes.builders import grad_mode_off
from gradwidget.rules._base import Diagnoses, Diagnosis, Facts, Rule, Stage, errors, raised_at
from gradwidget.rules._settings import at_setting, setting
from gradwidget.rules.no_graph import _blocked

_NOT_REENTRANT = 'Checkpoint with `{"use_reentrant": False}`: that kind also works when the embeddings are frozen.'


def check(facts: Facts) -> Diagnoses:
    for found in _blocked.of_kind(facts, "grad-mode"):
        switch, op = found.cut.switch, found.cut.op
        assert switch is not None
        cause, how, label, fix = _describe(facts, switch)
        where = f"`{facts.code.expression(op.place.site)}`" if op.id and op.place.site else "The forward pass"
        where = "The code in it" if switch.kind == "function" else where
        happened = f"{where} ran {how}, so PyTorch recorded nothing."
        patch = partial(grad_mode_off.repair, found)
        related = ((op.place.site if op.id else None, "runs with grad mode off"),)
        diagnosis = _blocked.diagnose(facts, found, cause, happened, label, fix, patch, related)
        if switch.kind == "earlier":
            diagnosis = replace(diagnosis, site=facts.guess.grad_mode_switch())
        elif switch.kind == "function" and (reentrant := setting(facts, "reentrant")):
            diagnosis = at_setting(facts, replace(diagnosis, fix=_NOT_REENTRANT), reentrant)
        yield diagnosis
    if facts.error is errors.INFERENCE:
        yield _inference_tensor(facts)


def _describe(facts: Facts, switch: GradModeChange) -> tuple[str, str, str, str]:
    if switch.kind == "earlier":
        return (
            f"Grad mode, off since before this {facts.trace.subject},",
            f"with grad mode off, as {facts.words.earlier_code} had left it",
            "turns grad mode off, and it stays off",
            "Run `torch.set_grad_enabled(True)`. Where it was turned off, use `with torch.no_grad():`, which ends by "
            "itself.",
        )
    if switch.kind == "function":
        call = facts.code.expression(switch.place.site)
        fix = "Pass the parameters to the Function as arguments, so that it can return their gradients."
        if switch.place.via and not switch.place.is_through("apply"):  # the Function is a library's
            fix = "Make the input of the first layer require grad. With gradient checkpointing, pass "
            fix += "`use_reentrant=False` instead."
        if "checkpoint" in switch.place.via:
            fix = "Pass `use_reentrant=False` to `checkpoint`: that kind also works when no input requires grad."
        how = "inside a custom Function that has no input that requires grad"
        return f"`{call}`", how, "none of its inputs requires grad, so autograd skips it whole", fix
    name = f"`torch.{switch.kind}`"
    if switch.decorated:
        function = switch.decorated.function
        fix = f"Take the decorator off `{function}`, or put the part that must learn under `with torch.enable_grad():`."
        if facts.failure and any(each.function == function for each in facts.failure.place.stack):
            fix = f"Put the forward pass and backward in `{function}` under `with torch.enable_grad():`."
        return f"{name} on `{function}`", f"under the decorator {name}", "turns grad mode off for the whole call", fix
    node = facts.code.node_at(switch.place.site) if switch.place.site else None
    if switch.kind == "set_grad_enabled" and node and type(facts.code.statement(node)).__name__ == "Expr":
        fix = "Use `with torch.no_grad():` around the lines that need it, and run `torch.set_grad_enabled(True)` once."
        return name, f"after {name} had turned grad mode off", "turns grad mode off, and it stays off", fix
    if switch.kind == "set_grad_enabled":
        fix = "Make sure that the flag is True while training; if it follows `.training`, call `.train()` again."
        return name, f"under {name} with a false flag", "the flag is False here", fix
    fix = f"Move the forward pass and the loss out of the {name} block. Keep it for evaluation and weight updates."
    return name, f"inside {name}", "turns grad mode off", fix


def _inference_tensor(facts: Facts) -> Diagnosis:
    made = [op for op in facts.flow.operands(facts.failed_op) if op.switch and op.switch.kind == "inference_mode"]
    sources = facts.flow.upstream(
        [op.id for op in facts.flow.operands(facts.failed_op)], lambda op: not op.requires_grad
    )
    made = made or sorted((op for op in sources if op.switch and op.switch.kind == "inference_mode"), reverse=True)
    switch = made[0].switch if made else next((s for s in facts.trace.switches if s.kind == "inference_mode"), None)
    name = f"`{facts.names.value(made[0])}`" if made else "A tensor"
    site = facts.cuts.site_of(switch) if switch else None
    learners = [key for op in made[:1] for key in facts.flow.leaves(facts.flow.lost[op.id])]
    learners = [key for key in learners if key in facts.timeline.held]
    fix = "Use `torch.no_grad()` there instead, or `.clone()` the tensor once you are outside the block."
    if learners:
        fix = f"If it should train {facts.names.group(learners)}, compute it outside the block. If it is only a "
        fix += "target or an input, use `torch.no_grad()` there instead."
    return Diagnosis(
        title=f"{name} was made under `torch.inference_mode` and then used for training",
        details="Tensors made under `inference_mode` carry no version counter, so autograd refuses to save or change "
        "them.",
        fix=fix,
        patch=None if learners else partial(grad_mode_off.use_no_grad, site),
        site=site,
        label="tensors made in here can never join a graph",
        related=[(made[0].place.site if made else None, "made here"), raised_at(facts, "needed for backward here")],
        severity="error",
    )


RULE = Rule(
    code="grad-mode-off",
    group="no_graph",
    stage=Stage.GRAPH,
    check=check,
    summary="The forward pass ran while PyTorch was not recording a graph.",
    why="PyTorch builds the graph during the forward pass, and only while grad mode is on. Under `no_grad`, "
    "`inference_mode` or `set_grad_enabled(False)` results have no `grad_fn`, whatever the parameters ask for.",
    rule_of_thumb="`no_grad` goes around code that you never call backward through: evaluation and weight updates.",
    messages=[errors.NO_GRAPH, errors.INFERENCE],
    example="""
        net = nn.Linear(3, 1)
      - with torch.no_grad():
      -     out = net(torch.randn(4, 3))
      + out = net(torch.randn(4, 3))
        loss = out.square().mean()
        loss.backward()
    """,
)
