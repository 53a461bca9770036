"""Mistakes that leave the gradients sound and keep the model from learning, and those of shape and dtype."""

import ast
from collections.abc import Callable, Iterator

from planting.mistake import Mistake
from planting.script import Edit, Script, called, receiver, spelled, targets

_LOSSES = {
    "cross_entropy": "CrossEntropyLoss",
    "nll_loss": "NLLLoss",
    "binary_cross_entropy": "BCELoss",
    "binary_cross_entropy_with_logits": "BCEWithLogitsLoss",
    "mse_loss": "MSELoss",
    "smooth_l1_loss": "SmoothL1Loss",
    "l1_loss": "L1Loss",
}
_ACTIVATIONS = ("relu", "tanh", "leaky_relu", "elu", "gelu")


def calls(script: Script) -> Iterator[tuple[ast.stmt, ast.Call]]:
    return ((statement, node) for statement, node in script.expressions() if isinstance(node, ast.Call))


def losses(script: Script, *names: str) -> list[ast.Call]:
    """The calls of torch's losses that are trained by, as functions or as modules."""
    return [
        call
        for _, call in calls(script)
        for name in names or _LOSSES
        if called(call) == name or f"layer {_LOSSES[name]}" in script.tags(call.func)
        if len(call.args) > 1 and "graph" in script.tags(call)
    ]


def _forward_passes(script: Script) -> list[ast.Call]:
    """The calls of a whole network on data."""
    passes = (call for _, call in calls(script) if "network" in script.tags(call.func) and call.args)
    on_data = (
        call for call in passes if "data" in script.tags(call.args[0]) and script.tags(call) & {"graph", "graphs"}
    )
    return [call for call in on_data if not spelled(call.func).startswith("self.")]


def has(script: Script, network: ast.expr, *parts: str) -> bool:
    return any(tag.startswith("has ") and part in tag for tag in script.tags(network) for part in parts)


def _is_supervised(script: Script) -> bool:
    """With several losses, or none of torch's, a run cannot tell which way each should go."""
    return len(script.having("backward")) == 1 and len(losses(script)) == 1


def appended(script: Script, node: ast.expr, suffix: str) -> list[Edit]:
    return [(node, script.atom(node) + suffix)]


def loss_inputs(script: Script) -> Iterator[Mistake]:
    for name, activation in (("cross_entropy", ".softmax(1)"), ("binary_cross_entropy_with_logits", ".sigmoid()")):
        for call in losses(script, name):
            edits = appended(script, call.args[0], activation)
            yield Mistake("activation-before-loss", edits, ("activation-before-loss",), "always")
    codes = ("wrong-loss-input",)
    for _, call in calls(script):
        if called(call) == "CrossEntropyLoss" and losses(script, "cross_entropy"):
            edit = (call.func, spelled(call.func).replace("CrossEntropyLoss", "NLLLoss"))
            yield Mistake("scores-for-nll", [edit], codes, "always", losses(script, "cross_entropy"))
        if called(call) == "log_softmax" and losses(script, "nll_loss"):
            edit = (call.func, spelled(call.func).replace("log_softmax", "softmax"))
            yield Mistake("scores-for-nll", [edit], codes, "always", losses(script, "nll_loss"))
    for call in losses(script, "binary_cross_entropy", "binary_cross_entropy_with_logits"):
        output, labels = call.args[:2]
        swap: list[Edit] = [(output, script.text(labels)), (labels, script.text(output))]
        yield Mistake("swap-arguments", swap, codes, "always")


def broadcasts(script: Script) -> Iterator[Mistake]:
    pairs = [call.args[:2] for call in losses(script, "mse_loss", "smooth_l1_loss", "l1_loss")]
    operations = (node for _, node in script.expressions() if isinstance(node, ast.BinOp) and script.tracked(node))
    pairs += [[node.left, node.right] for node in operations if isinstance(node.op, ast.Sub | ast.Mult)]
    for pair in pairs:
        data = [each for each in pair if "data" in script.tags(each)]
        if all("column" in script.tags(each) for each in pair) and len(data) == 1:
            yield Mistake("flat-target", appended(script, data[0], ".flatten()"), ("loss-broadcast",), "always")


def signs(script: Script) -> Iterator[Mistake]:
    for backward in script.having("backward") if _is_supervised(script) else ():
        if (loss := receiver(backward)) is None or "scalar" not in script.tags(loss):
            continue
        yield Mistake("negate-loss", [(loss, f"(-{script.atom(loss)})")], ("loss-rises",), "always")


def axes(script: Script) -> Iterator[Mistake]:
    for _, call in calls(script):
        name, given = called(call), {each.arg: each.value for each in call.keywords}
        if name in ("softmax", "log_softmax") and {"graph", "rank 2"} <= script.tags(call) and "dim" in given:
            yield Mistake("softmax-over-batch", [(given["dim"], "0")], ("wrong-dim",), "always")
        if spelled(given.get("batch_first")) == "True" and name in ("RNN", "LSTM", "GRU"):
            uses = [each for _, each in calls(script) if f"layer {name}" in script.tags(each.func)]
            yield Mistake("drop-batch-first", [(given["batch_first"], "False")], ("samples-mixed",), "always", uses)
        order, tensor = list(map(spelled, call.args)), receiver(call)
        moves_first_axis = (name == "transpose" and "0" in order) or (name == "permute" and order[:1] != ["0"])
        if tensor and moves_first_axis and "rank 3" in script.tags(tensor):
            edit = (call, f"{script.atom(tensor)}.reshape({script.text(call)}.shape)")
            yield Mistake("reshape-for-permute", [edit], ("samples-mixed",), "always")


def activations(script: Script) -> Iterator[Mistake]:
    for statement, call in calls(script):
        is_whole = isinstance(statement, ast.Assign) and statement.value is call and len(call.args) == 1
        if is_whole and called(call) in _ACTIVATIONS and "graph" in script.tags(call):
            # The layer's result gets the name, and the activation's is computed and dropped.
            name = spelled(targets(statement)[0])
            new = f"{name} = {script.text(call.args[0])}; {spelled(call.func)}({name})"
            yield Mistake("drop-activation", [(statement, new)], ("missing-nonlinearity",), "always")


def inputs(script: Script) -> Iterator[Mistake]:
    for call in _forward_passes(script):
        if _is_supervised(script) and not has(script, call.func, "Norm"):
            edit = (call.args[0], f"{script.atom(call.args[0])} * 255")
            yield Mistake("scale-input", [edit], ("unscaled-input",), "always")
        edits = appended(script, call.args[0], ".double()")
        yield Mistake("double-input", edits, ("dtype-mismatch",), "it must raise")
    for call in losses(script, "cross_entropy", "nll_loss"):
        edits = appended(script, call.args[1], ".float()")
        yield Mistake("float-labels", edits, ("dtype-mismatch",), "it must raise")
    for _, call in calls(script):
        if called(call) in ("Linear", "Conv2d") and call.args:
            edit = (call.args[0], f"{script.atom(call.args[0])} + 1")
            yield Mistake("resize-layer", [edit], ("shape-mismatch",), "it must raise")


def rates(script: Script) -> Iterator[Mistake]:
    for _, call in calls(script):
        for rate in (each.value for each in call.keywords if each.arg == "lr" and "optimizer" in script.tags(call)):
            yield Mistake("tiny-rate", [(rate, f"{script.atom(rate)} * 1e-6")], ("learning-rate-too-low",), "always")
            codes = ("learning-rate-too-high", "exploding-gradient")
            silent = "always" if _is_supervised(script) else "never"
            yield Mistake("huge-rate", [(rate, f"{script.atom(rate)} * 1e4")], codes, silent)


def updates(script: Script) -> Iterator[Mistake]:
    for step in script.having("step"):
        if called(step) != "step" or (optimizer := receiver(step)) is None:
            continue
        yield Mistake("uncalled-step", [(step, f"{spelled(optimizer)}.step")], ("weights-not-updated",), "always")
        for built in script.assignments(optimizer, step)[:1]:
            has_state = called(built.value) != "SGD" or "momentum" in spelled(built)
            if has_state and script.scope(built) is script.scope(step) and built.lineno == built.end_lineno:
                edit = (step, f"{script.text(built)}; {script.text(step)}")
                yield Mistake("rebuild-optimizer", [edit], ("reset-every-step",), "always")
        for call in _forward_passes(script)[:1] if _is_supervised(script) else ():
            if script.scope(call) is script.scope(step) and has(script, call.func, "Dropout", "BatchNorm"):
                edit = (step, f"{script.text(step)}; {spelled(call.func)}.eval()")
                yield Mistake("eval-after-step", [edit], ("wrong-train-mode",), "always", [call])


OPERATORS: tuple[Callable[[Script], Iterator[Mistake]], ...] = (
    loss_inputs,
    broadcasts,
    signs,
    axes,
    activations,
    inputs,
    rates,
    updates,
)
