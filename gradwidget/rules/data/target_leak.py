from gradwidget.analysis.learning.batches import Round
from gradwidget.analysis.learning.origins import called
from gradwidget.analysis.learning.targets import line_of_the_targets
from gradwidget.data.batches import Batch
from gradwidget.data.experiments import Dependence, Unshifted
from gradwidget.data.operations import is_a, plain_name
from gradwidget.data.trace import Op
from gradwidget.rules._base import Diagnoses, Diagnosis, Facts, Rule, Stage
from gradwidget.rules._learning import layer_line, once_for_each_line
from gradwidget.rules.data._padding import is_in_a_library

SYMPTOM = "The training loss is far too good, and the model fails as soon as it must predict."


def check(facts: Facts) -> Diagnoses:
    found = (each for each in facts.trace.experiments if each.name == "later positions")
    yield from once_for_each_line(_scored_unshifted(facts, each[-1]) for each in facts.batches.scored_sets)
    yield from once_for_each_line(
        _unshifted(each)
        if isinstance(each, Unshifted)
        else _leak(facts, each)
        if isinstance(each, Dependence)
        else None
        for each in found
    )


def _unshifted(found: Unshifted) -> Diagnosis:
    """Where nothing shows that the model is meant to predict, copying may be its task."""
    return Diagnosis(
        title="Each target is the token that the model was given at the same position",
        details="The loss compares each output with the id that went in at its own position, so the model learns to "
        "copy its input.",
        fix="Replace the tokens that the loss counts by a mask token in the input."
        if found.is_scattered and not found.is_causal
        else "Pair the output at each position with the token after it: the inputs `ids[:, :-1]` go with the targets "
        "`ids[:, 1:]`.",
        site=found.loss.place.site,
        label="the targets are the inputs",
        related=[(found.lookup.place.site, "the inputs go in here")],
        severity="warning" if found.is_causal or found.is_scattered else "note",
        symptom=SYMPTOM,
    )


def _scored_unshifted(facts: Facts, scored: Round) -> Diagnosis | None:
    trained = facts.batches.before(scored)[-8:]
    if not (score := scored.first.loss) or (_offsets(trained), _offsets(scored.batches)) != ({1}, {0}):
        return None
    return Diagnosis(
        title="The targets are shifted in training, and not in scoring",
        details="In training, each target is the next token. In scoring, it is the token that the model was given at "
        "the same position, so the held-out loss measures another task.",
        fix="Shift the held-out targets by one position, just as the training targets are.",
        site=line_of_the_targets(facts, score),
        label="the targets are the inputs",
        related=[(score.place.site, "compares them with the outputs")],
        symptom="The training loss falls, and the held-out loss rises.",
        concerns=facts.timeline.reached,
    )


def _offsets(batches: list[Batch]) -> set[int]:
    """How many positions on the targets are found among the inputs, in every one of these batches."""
    seen = [each.loss.tokens.offsets for each in batches if each.loss and each.loss.tokens]
    return {by for by, shares in enumerate(zip(*filter(None, seen), strict=True)) if min(shares) > 0.99}


def _leak(facts: Facts, found: Dependence) -> Diagnosis | None:
    if (entry := found.entry) is None:
        return None
    # An encoder is meant to sum the sequence up, in a last state or in a code that a second term limits.
    passes = (each for each in facts.trace.passes if each.id == found.backward)
    is_a_code = found.is_pooled and (
        is_a(entry.name, "recurrent") or any(facts.objectives.of(each).others for each in passes)
    )
    return Diagnosis(
        title=f"An output can see its own target through {called(facts, entry)}",
        details="The targets are later entries of the input. In a replay of a training step, changing one entry of the "
        f"input changed the earlier output that must predict it. {called(facts, entry)} is the first operation that "
        "passes a later position on to an earlier one.",
        fix=_remedy(facts, entry),
        site=layer_line(facts, entry.place),
        label="lets later positions through",
        related=[(entry.place.site, "the layer runs here"), (found.loss.place.site, "compares with later inputs")],
        severity="note" if is_a_code else "warning",
        symptom=SYMPTOM,
    )


def _remedy(facts: Facts, entry: Op) -> str:
    name = plain_name(entry.name)
    if name == "multi_head_attention_forward":
        return (
            "Give the attention over the target sequence the mask `nn.Transformer.generate_square_subsequent_mask(n)`. "
            "A float mask is added to the scores, so one of ones and zeros hides nothing."
        )
    if name in ("scaled_dot_product_attention", "softmax") and is_in_a_library(facts, entry):
        return "Use a causal model, or set this one up as a decoder, as `is_decoder=True` does in a BERT's config."
    if name == "scaled_dot_product_attention":
        return "Pass `is_causal=True`, or a mask that is True only on and below the diagonal."
    if name == "softmax":
        return "Set the scores above the diagonal to `-inf` before the softmax, and keep the result."
    if is_a(name, "recurrent"):
        return "Read the sequence in one direction only, with `bidirectional=False`."
    if is_a(name, "convolution", "average"):
        return "Pad on the left only, as `F.pad(x, (dilation * (kernel_size - 1), 0))` does, and leave `padding` at 0."
    if is_a(name, "norm", "reduction"):
        return (
            "Take statistics over the features of each position, as `nn.LayerNorm(features)` does, and not over time."
        )
    return "Compute the output at each position from that position and earlier ones only."


RULE = Rule(
    code="target-leak",
    group="data",
    stage=Stage.DATA,
    check=check,
    summary="An output can see the very value that it is meant to predict.",
    why="To predict the next token or value, a model is given a whole sequence at once, and that holds the answers. If "
    "the targets are not shifted, or a layer looks ahead, the model learns to read the answer off. In use, the "
    "answer is not there.",
    rule_of_thumb="Change the last token of an input. No earlier output may change.",
    causes=["overfitting"],
    example="""
        ids, embed, out = torch.randint(8, (4, 9)), nn.Embedding(8, 16), nn.Linear(16, 8)
        x = embed(ids[:, :-1])
      - seen = nn.functional.scaled_dot_product_attention(x, x, x)
      + seen = nn.functional.scaled_dot_product_attention(x, x, x, is_causal=True)
        nn.functional.cross_entropy(out(seen).flatten(0, 1), ids[:, 1:].flatten()).backward()
    """,
)
