import math

from gradwidget.analysis.learning.batches import FEWEST_SCORED, Round, calling_line, pooled
from gradwidget.analysis.learning.targets import traced
from gradwidget.data.batches import Spread
from gradwidget.data.finding import Picture
from gradwidget.data.wording import number
from gradwidget.rules._base import Diagnoses, Diagnosis, Facts, Rule, Stage
from gradwidget.rules._learning import once_for_each_line
from gradwidget.source import feeding

OTHER_SCALE, OTHER_UNITS = 2.5, 20  # ratios of two spreads
MOVED = 2  # standard deviations


def check(facts: Facts) -> Diagnoses:
    sets = facts.batches.scored_sets
    return once_for_each_line([*(_other_scale(facts, each) or _random(facts, each) for each in sets), _resumed(facts)])


def _other_scale(facts: Facts, rounds: list[Round]) -> Diagnosis | None:
    last = rounds[-1]
    scored, before = pooled(last.batches), facts.batches.before(last)
    sets = [pooled(each[-64:]) for each in facts.batches.sets_of(last.first.model)]
    trained = [each for each in sets if each and each.std]
    if not scored or not scored.std or not trained or not before or not all(_differs(each, scored) for each in trained):
        return None
    ratio, is_scored = _ratio(trained[0], scored), bool(last.first.scores) and last.rows >= FEWEST_SCORED
    is_evident = ratio >= OTHER_UNITS or _has_another_floor(trained[0], scored)
    # Inputs with no labels may be a grid for a plot, or noise to generate from.
    are_samples = (last.first.is_varied and last.first.place.calls) or (last.first.scores and last.rows > 1)
    if not is_scored and not (is_evident and are_samples):
        return None
    compared, accuracy = facts.batches.compared(last), facts.batches.compared(last, "eq")
    is_fine = (compared and compared.held_out < 1.3 * compared.training) or (last.mean("eq") or 0) > (
        accuracy.training - 0.05 if accuracy else 0.95
    )
    # Only one of the two is centred. A set that is merely shifted, as the future of a rising series is, keeps its sign.
    is_rescaled = is_evident or (
        _is_centred(trained[0]) != _is_centred(scored)
        and ratio >= 1.5
        and not _is_noise(trained[0], scored)
        and min(trained[0].quantiles[0], scored.quantiles[0]) < 0 <= max(trained[0].quantiles[0], scored.quantiles[0])
    )
    if is_fine and not is_rescaled:
        return None
    both = (("training", trained[0]), ("scoring", scored))
    return Diagnosis(
        title="The model is scored on inputs of another scale than it was trained on",
        details=" ".join(
            f"In {name}, the first layer gets values from {number(each.quantiles[0])} to {number(each.quantiles[-1])}, "
            f"with a mean of {number(each.mean)} and a standard deviation of {number(each.std)}."
            for name, each in both
        ),
        fix="Prepare the held-out data with the same steps as the training data, and with the mean and the standard "
        "deviation of the training set.",
        site=calling_line(last.first.place),
        label="is given the other scale",
        related=[
            (calling_line(before[-1].place), "trains the model"),
            (feeding.loader_of(facts, last.first), "hands out the scored batches"),
        ],
        severity="warning" if is_evident or (is_rescaled and (not is_fine or ratio >= OTHER_SCALE)) else "note",
        symptom="The model does well in training, and badly on held-out data.",
        concerns=facts.timeline.reached,
        picture=Picture(
            "spreads", "The values that the first layer gets.", tuple((name, each.quantiles) for name, each in both)
        ),
    )


def _ratio(one: Spread, other: Spread) -> float:
    """Of the sizes of the entries. Samples that are merely more alike have a smaller spread, and the same size."""
    sizes = [math.hypot(each.mean, each.std) for each in (one, other)]
    spreads = max(one.std, other.std) / min(one.std, other.std)
    return spreads if _is_centred(one) != _is_centred(other) else min(spreads, max(sizes) / min(sizes))


def _is_centred(spread: Spread) -> bool:
    return abs(spread.mean) < 0.5 * spread.std and spread.quantiles[0] < 0


def _has_another_floor(one: Spread, other: Spread) -> bool:
    """Many entries of each share its least value, as an image's background does, and only one has that below 0."""
    low, high = sorted((one, other), key=lambda each: each.quantiles[0])
    has_floors = all(each.quantiles[0] == each.quantiles[2] for each in (one, other))
    return has_floors and low.quantiles[0] < 0 == high.quantiles[0] and low.std >= 1.5 * high.std


def _is_noise(one: Spread, other: Spread) -> bool:
    """Entries that are equal stay equal on another scale. Here a quarter are so in one set, and few in the other."""
    return any(
        clean.quantiles[0] == clean.quantiles[4] and len(set(noisy.quantiles)) == len(noisy.quantiles)
        for clean, noisy in ((one, other), (other, one))
    )


def _differs(trained: Spread, scored: Spread) -> bool:
    # A set that begins where the other ends is the same series, continued.
    gap = max(trained.quantiles[0] - scored.quantiles[-1], scored.quantiles[0] - trained.quantiles[-1])
    is_continued = abs(gap) < trained.std / 2
    return (
        _ratio(trained, scored) >= OTHER_SCALE
        or _has_another_floor(trained, scored)
        or (abs(trained.mean - scored.mean) > MOVED * max(trained.std, scored.std) and not is_continued)
        or (_is_centred(trained) != _is_centred(scored) and _ratio(trained, scored) >= 1.5)
    )


def _random(facts: Facts, rounds: list[Round]) -> Diagnosis | None:
    """A loader that keeps its order gives the same labels in each round, and should give the same inputs."""
    firsts = [
        each.first for each in rounds if each.first.labels_key and each.first.inputs and each.rows >= FEWEST_SCORED
    ]
    loader = facts.trace.loaders.get(rounds[0].first.loader or 0)
    if len(firsts) < 2 or not (loader and loader.is_sequential) or len({each.labels_key for each in firsts}) > 1:
        return None
    # No training batch began at this layer, so weights that learn stand before it.
    if firsts[0].iteration != firsts[-1].iteration and not facts.batches.before(rounds[-1]):
        return None
    if (
        len({each.inputs_key for each in firsts}) < len(firsts)
        or firsts[0].place.calls[:1] != firsts[-1].place.calls[:1]
    ):
        return None
    return Diagnosis(
        title="The held-out inputs are different in each round of scoring",
        details=f"In {len(firsts)} rounds, the same labels came in the same order, each time with other inputs. A "
        "random transform seems to be applied to the held-out set.",
        fix="Keep random augmentation for the training set, and give the held-out set only the fixed steps.",
        site=feeding.loader_of(facts, firsts[0]) or calling_line(firsts[0].place),
        label="hands out other inputs each time",
        severity="note",
        symptom="The same weights get another score each time.",
    )


def _resumed(facts: Facts) -> Diagnosis | None:
    """A whole model was loaded, and it is worse than a new one would be."""
    loads = [(op, key) for op, key in facts.timeline.leaf_writes if op.place.is_through("load_state_dict")]
    first = next((each for each in facts.trace.batches if each.loss and each.loss.tokens), None)
    score, used = first and first.loss, facts.trace.used_leaves
    if not loads or not first or not score or not score.guess or not used <= {key for _, key in loads}:
        return None
    loss = traced(facts, score)
    if (
        not loss
        or loss.id < loads[0][0].id
        or score.value < 1.5 * score.guess
        or (score.tokens and score.tokens.counted < FEWEST_SCORED)
    ):
        return None
    return Diagnosis(
        title="The loaded model starts worse than guessing",
        details=f"Its first loss is {number(score.value)}, where guessing scores {number(score.guess)}. It is sure of "
        "its answers, and they do not fit these labels.",
        fix="If it was trained on this task, prepare the data as it was prepared then. Save the vocabulary, the order "
        "of the classes and the normalisation along with the weights.",
        site=loads[0][0].place.site,
        label="loads the weights",
        related=[(score.place.site, "gets that loss")],
        severity="note",
        symptom="A resumed run starts at a higher loss than a new one.",
    )


RULE = Rule(
    code="preprocessing-mismatch",
    group="validation",
    stage=Stage.DATA,
    check=check,
    summary="The model is scored on data that was prepared in another way than its training data.",
    why="A model learns for the scale and the encoding that it is given. Its weights hold no record of how the data "
    "was prepared, so PyTorch cannot notice a step that is missing later.",
    rule_of_thumb="Write the preparation of the data once, and call it for every set.",
    causes=["overfitting", "batchnorm-stats-mismatch"],
    example="""
        pixels, net = torch.rand(128, 8) * 255, nn.Linear(8, 2)
        labels = (pixels[:, 0] > 128).long()
        nn.functional.cross_entropy(net(pixels[:96] / 255), labels[:96]).backward()
        with torch.no_grad():
      -     loss = nn.functional.cross_entropy(net(pixels[96:]), labels[96:])
      +     loss = nn.functional.cross_entropy(net(pixels[96:] / 255), labels[96:])
    """,
)
