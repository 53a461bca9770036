import math

from gradwidget.analysis.learning.batches import FEWEST_SCORED, Round, calling_line
from gradwidget.rules._base import Diagnoses, Diagnosis, Facts, Rule, Stage
from gradwidget.rules._learning import once_for_each_line
from gradwidget.source import feeding

FEWEST_SHARED, MANY_SHARED = 0.05, 0.2  # of the scored rows; real data sets have some duplicates
CERTAIN = 4  # standard errors


def check(facts: Facts) -> Diagnoses:
    return once_for_each_line(_leak(facts, each[-1]) for each in facts.batches.scored_sets)


def _leak(facts: Facts, scored: Round) -> Diagnosis | None:
    first, rows, known = scored.first, scored.rows, scored.known
    (coverage, measured), share = first.coverage, known / rows
    is_comparable = all(each.known is not None and each.is_whole for each in scored.batches) and first.is_varied
    if not (is_comparable and first.scores and rows >= FEWEST_SCORED and coverage and known >= 3):
        return None
    # The training set itself would be known as well as its own batches are.
    error = math.sqrt(coverage * (1 - coverage) * (1 / rows + 1 / measured))
    if not FEWEST_SHARED * coverage <= share <= min(0.92 * coverage, coverage - CERTAIN * error):
        return None
    # One line may score the training set and then the held-out set.
    mixed = [each for each in scored.batches if 0 < (each.known or 0) < each.rows]
    if first.loader is None and 2 * len(mixed) <= len(scored.batches) > 1:
        return None
    is_everything = known >= 0.9 * first.trained_rows
    has_duplicates = sum(each.repeated for each in scored.batches) > 0.02 * rows
    share = min(share / coverage, 1)
    return Diagnosis(
        title=f"{'About ' * (coverage < 1)}{share:.0%} of the scored samples were also trained on",
        details=f"Of the {rows:,} samples that were looked at, {known:,} equal a training sample, and the others are "
        "new. The score is partly one of memory, and so it is too good."
        + " The whole training set is among them." * is_everything
        + " The scored set also repeats some of its own samples, so the data may hold duplicates." * has_duplicates,
        fix="Split the data once, before any resampling, and take both parts from that one split. Remove duplicates "
        "first.",
        site=feeding.split_of(facts, first) or calling_line(first.place),
        label="takes samples of the training set too",
        related=[(calling_line(first.place), "scores them")],
        severity="note" if is_everything or has_duplicates or share < MANY_SHARED else "warning",
        symptom="The validation score is better than the model's score on new data.",
    )


RULE = Rule(
    code="validation-leak",
    group="validation",
    stage=Stage.VALIDATION,
    check=check,
    summary="Some of the held-out samples are also in the training set.",
    why="A model does better on samples that it has been trained on. Each call of `random_split` or `randperm` makes "
    "another split, so two calls give parts that overlap.",
    rule_of_thumb="Split once, and do it first.",
    example="""
        x, labels, net = torch.randn(200, 8), torch.arange(200) % 2, nn.Linear(8, 2)
        order = torch.randperm(200)
        train = order[:120]
      - held_out = torch.randperm(200)[120:]
      + held_out = order[120:]
        for _ in range(4):
            net.zero_grad()
            nn.functional.cross_entropy(net(x[train]), labels[train]).backward()
        with torch.no_grad():
            loss = nn.functional.cross_entropy(net(x[held_out]), labels[held_out])
    """,
)
