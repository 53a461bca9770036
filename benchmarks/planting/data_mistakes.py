"""Mistakes in the data, in the first weights, and in how a model is scored."""

import ast
from collections.abc import Callable, Iterator

from planting.learning_mistakes import appended, calls, has, losses
from planting.mistake import MAY_PRINT, NO_BETTER, ONLY_PRINTS, PRINTS, Mistake
from planting.script import Edit, Script, called, receiver, spelled

_DATA = "torch.utils.data"
_OF_CLASSES = ("cross_entropy", "nll_loss", "binary_cross_entropy", "binary_cross_entropy_with_logits")


def _block(script: Script, node: ast.AST) -> ast.AST:
    """The innermost loop, function or module around it."""
    node = script.parent[node]
    return node if isinstance(node, ast.For | ast.While | ast.FunctionDef | ast.Module) else _block(script, node)


def _trains(script: Script, block: ast.AST) -> bool:
    return any(_block(script, backward) is block for backward in script.having("backward"))


def _passes(script: Script, training: bool) -> list[ast.Call]:
    """The calls of a whole network that are trained by, or else those that score it once it has been trained."""
    found = []
    for _, call in calls(script):
        tags = script.tags(call)
        is_a_part = spelled(call.func).split(".")[0] == "self" or getattr(script.scope(call), "name", "") == "forward"
        if "network" in script.tags(call.func) and call.args and not is_a_part:
            is_trained = bool(tags & {"graph", "graphs"}) and _trains(script, _block(script, call))
            found += [call] if is_trained == training and (training or "late" in tags) else []
    return found


def _loaders(script: Script, passes: list[ast.Call]) -> list[tuple[ast.Call, ast.expr]]:
    """Where the loaders of these passes were made, each with its data set."""
    loops = [block for call in passes if isinstance(block := _block(script, call), ast.For)]
    used = {tag for loop in loops for node in ast.walk(loop.iter) for tag in script.tags(node) if "loader" in tag}
    made = (call for _, call in calls(script) if called(call) == "DataLoader" and script.tags(call) & used)
    return [(call, (call.args or [each.value for each in call.keywords if each.arg == "dataset"])[0]) for call in made]


def _permuted(script: Script, node: ast.expr) -> Edit:
    return node, f"{script.atom(node)}[torch.randperm(len({script.text(node)}))]"


def order(script: Script) -> Iterator[Mistake]:
    labelled = [each for each in losses(script, *_OF_CLASSES) if script.tags(each.args[1]) & {"rank 1", "column"}]
    blocks = [_block(script, each) for each in labelled]
    of_classes = [call for call in _passes(script, True) if _block(script, call) in blocks]
    for loader, dataset in _loaders(script, of_classes):
        edits: list[Edit] = [(dataset, f"sorted({script.text(dataset)}, key=lambda pair: float(pair[1]))")]
        edits += [(each.value, "False") for each in loader.keywords if each.arg == "shuffle"]
        if not any(each.arg == "sampler" for each in loader.keywords):
            yield Mistake("sort-by-label", edits, ("data-not-shuffled",), "always")
    pairs = [
        (forward.args[0], loss.args[1])
        for forward in _passes(script, True)
        for loss in losses(script)
        if _block(script, loss) is _block(script, forward)
    ]
    sets = [call for _, call in calls(script) if called(call) == "TensorDataset" and len(call.args) == 2]
    pairs += [(call.args[0], call.args[1]) for call in sets[:1]]
    for inputs, labels in pairs:
        edits = [_permuted(script, inputs), _permuted(script, labels)]
        yield Mistake("permute-apart", edits, ("labels-misaligned",), "always")
        yield Mistake("permute-inputs", edits[:1], ("labels-misaligned",), "always")


def shifts(script: Script) -> Iterator[Mistake]:
    for _, node in script.expressions():
        if isinstance(node, ast.Subscript) and spelled(node).endswith("[:, 1:]") and "indices" in script.tags(node):
            edit = (node, f"{script.atom(node.value)}[:, :-1]")
            yield Mistake("drop-shift", [edit], ("target-leak",), "always", losses(script))


def ranges(script: Script) -> Iterator[Mistake]:
    for call in losses(script, "mse_loss", "smooth_l1_loss", "l1_loss"):
        for tag, activation in (("below 0", ".relu()"), ("below 0", ".sigmoid()"), ("above 1", ".tanh()")):
            if tag in script.tags(call.args[1]):
                edits = appended(script, call.args[0], activation)
                yield Mistake("bound-output", edits, ("output-range-mismatch",), "always")


def first_weights(script: Script) -> Iterator[Mistake]:
    for statement, call in calls(script):
        weights = call.args[0] if call.args and "optimizer" in script.tags(call) else None
        for spread in (1, 10) if weights and called(weights) == "parameters" else ():
            start = f"[torch.nn.init.normal_(weight, std={spread}) for weight in {spelled(weights)}]"
            edit = (statement, f"{start}; {script.text(statement)}")
            yield Mistake("huge-weights", [edit], ("init-too-large",), NO_BETTER)


def preprocessing(script: Script) -> Iterator[Mistake]:
    codes, scoring = ("preprocessing-mismatch",), _passes(script, False)
    for inputs in (call.args[0] for call in scoring if "data" in script.tags(call.args[0])):
        text = script.atom(inputs)
        for new in (f"{text} * 255", f"{text} / 255"):
            yield Mistake("rescale-scoring", [(inputs, new)], codes, PRINTS)
        if not script.tags(inputs) & {"below 0", "above 1"}:
            yield Mistake("normalize-scoring", [(inputs, f"({text} - 0.5) / 0.5")], codes, PRINTS)
    for _, call in calls(script):
        if called(call) == "transform" and len(call.args) == 1:
            yield Mistake("drop-scaler", [(call, script.text(call.args[0]))], codes, ONLY_PRINTS, scoring)
        if called(call) == "Normalize":
            yield Mistake("drop-scaler", [(call, "(lambda image: image)")], codes, ONLY_PRINTS, scoring)


def splits(script: Script) -> Iterator[Mistake]:
    codes, scoring = ("validation-leak",), _passes(script, False)
    training = _loaders(script, _passes(script, True))
    others = [each for each in _loaders(script, scoring) if each not in training]
    for loader, trained in training:
        for other, held in [each for each in others if each[0].lineno > loader.lineno][:1]:
            part = f"{_DATA}.Subset({spelled(trained)}, range(0, len({spelled(trained)}), 4))"
            edit = (held, f"{_DATA}.ConcatDataset([{script.text(held)}, {part}])")
            if not any(each.arg == "sampler" for each in other.keywords):
                yield Mistake("overlap-sets", [edit], codes, PRINTS, [loader, *scoring])
                # Many programs score their training set on purpose.
                yield Mistake("score-training-set", [(held, spelled(trained))], codes, MAY_PRINT)
    for _, call in calls(script):
        if called(call) == "train_test_split":
            twice = [(each, f"{script.atom(each)}[[*range(len({spelled(each)}))] * 2]") for each in call.args]
            yield Mistake("repeat-before-split", [*twice], codes, PRINTS, scoring)


def metrics(script: Script) -> Iterator[Mistake]:
    for _, node in script.expressions():
        pair: list[ast.expr] = []
        if isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Eq):
            pair = [node.left, *node.comparators]
        elif isinstance(node, ast.Call) and called(node) == "eq" and (owner := receiver(node)):
            pair = [owner, *node.args][-2:]
        for shape, suffix in (("rank 1", ".unsqueeze(1)"), ("column", ".flatten()")):
            if pair and all({shape, "late"} <= script.tags(each) for each in pair):
                yield Mistake("broadcast-accuracy", appended(script, pair[1], suffix), ("wrong-metric",), PRINTS)
        if isinstance(node, ast.Call) and called(node) in ("argmax", "max") and (owner := receiver(node)):
            scores, *rest = node.args if spelled(owner) == "torch" else [owner, *node.args]
            axis = [*rest, *(each.value for each in node.keywords if each.arg == "dim")][:1]
            if {"rank 2", "late"} <= script.tags(scores) and list(map(spelled, axis)) == ["1"]:
                edits = appended(script, scores, ".softmax(0)")
                yield Mistake("softmax-before-argmax", edits, ("wrong-dim",), PRINTS)
                codes = ("wrong-dim", "wrong-metric", "shape-mismatch")
                yield Mistake("argmax-over-batch", [(axis[0], "0")], codes, "it must raise")


def modes(script: Script) -> Iterator[Mistake]:
    scoring = _passes(script, False)
    for statement in script.having("eval"):
        if (network := receiver(statement)) and has(script, network, "Dropout", "BatchNorm"):
            yield Mistake("drop-eval", [(statement, "pass")], ("wrong-train-mode",), PRINTS, scoring)
    for _, call in calls(script):
        if called(call).startswith("BatchNorm") and len(call.args) == 1 and not call.keywords:
            edit = (call, f"{spelled(call.func)}({script.text(call.args[0])}, momentum=1e-4)")
            yield Mistake("slow-statistics", [edit], ("batchnorm-stats-mismatch",), PRINTS)


OPERATORS: tuple[Callable[[Script], Iterator[Mistake]], ...] = (
    order,
    shifts,
    ranges,
    first_weights,
    preprocessing,
    splits,
    metrics,
    modes,
)
