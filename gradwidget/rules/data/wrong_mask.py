from functools import partial

from gradwidget.analysis.learning.targets import line_of_the_targets
from gradwidget.data.batches import Score, Tokens
from gradwidget.fixes.builders.wrong_mask import ignore_padding
from gradwidget.rules._base import Diagnoses, Diagnosis, Facts, Rule, Stage
from gradwidget.rules._learning import AFTERMATH, once_for_each_line
from gradwidget.rules._settings import at_setting, setting
from gradwidget.rules.data._padding import padding_changes_the_output
from gradwidget.rules.data._tokens import strip, token_losses

FEWEST_BATCHES = 3


def check(facts: Facts) -> Diagnoses:
    yield from padding_changes_the_output(facts)
    yield from once_for_each_line(
        _none_counts(facts, score, seen) or _padding_counts(facts, score, seen) or _end_is_ignored(facts, score, seen)
        for score, seen, _ in token_losses(facts)
    )


def _none_counts(facts: Facts, score: Score, seen: list[Tokens]) -> Diagnosis | None:
    empty = [each for each in seen if not each.counted]
    if 2 * len(empty) <= len(seen):
        return None
    share = (
        "every batch that was" if len(empty) == len(seen) else f"{len(empty):,} of the {len(seen):,} batches that were"
    )
    diagnosis = Diagnosis(
        title="The loss ignores every target",
        details=f"In {share} looked at, all the targets equal `ignore_index`. The loss is then 0 or NaN, and "
        "nothing is learned from it.",
        fix="Leave some targets in each row. If the prompt is masked, check that the length limit does not cut off "
        "the answer.",
        site=line_of_the_targets(facts, score, writes_first=True),
        label="leaves no target that counts",
        related=[(score.place.site, "the loss is computed here")],
        symptom="The loss is 0 or NaN from the first step.",
        concerns=facts.timeline.reached,
        stage=Stage.SETUP,
        picture=strip(empty[0]),
    )
    limit = setting(facts, "length limit")
    return at_setting(facts, diagnosis, limit) if limit and limit.value == len(empty[0].strip) + 1 else diagnosis


def _padding_counts(facts: Facts, score: Score, seen: list[Tokens]) -> Diagnosis | None:
    share = sum(each.on_padding for each in seen) / max(sum(each.counted for each in seen), 1)
    # Without a mask, a run of one id may be meant to be learned, as the dots after a name are.
    if share < (0.1 if seen[0].has_mask else 0.5) or (not seen[0].has_mask and seen[0].offsets[1] < 0.99):
        return None
    where = "where the attention mask is 0" if seen[0].has_mask else "in a run of one id at the end of a row"
    return Diagnosis(
        title="The loss counts the padding",
        details=f"Of the targets that count, {share:.0%} lie {where}. Padding is easy to predict, so the loss looks "
        "lower than it is on the real tokens, and those get less of the gradient.",
        fix="Set the labels to -100 at the padding, as with `labels.masked_fill(attention_mask == 0, -100)`."
        if seen[0].has_mask
        else "If that id is padding, pass it to the loss as `ignore_index`.",
        site=line_of_the_targets(facts, score),
        label="leaves the padding among the targets",
        related=[(score.place.site, "the loss is computed here")],
        severity="warning" if seen[0].has_mask else "note",
        symptom="The loss is low at once, and the model's text is poor.",
        patch=partial(ignore_padding, score) if seen[0].has_mask else None,
        picture=strip(max(seen, key=lambda each: each.on_padding)),
    )


def _end_is_ignored(facts: Facts, score: Score, seen: list[Tokens]) -> Diagnosis | None:
    if len(seen) < FEWEST_BATCHES or not all(each.ends_unlearned for each in seen):
        return None
    return Diagnosis(
        title="The token that ends every row is never a target",
        details="The loss ignores it along with the padding, as happens when both have the same id. So the model "
        "never learns to stop.",
        fix="Mask the labels by position, where the attention mask is 0, and not by id. Or give the padding an id of "
        "its own.",
        site=line_of_the_targets(facts, score, writes_first=True),
        label="masks the end token too",
        related=[(score.place.site, "the loss is computed here")],
        symptom="Generated text runs on until the length limit.",
        picture=strip(seen[0]),
    )


RULE = Rule(
    code="wrong-mask",
    group="data",
    stage=Stage.DATA,
    check=check,
    summary="Padding reaches the output or the loss, or the loss ignores positions that should count.",
    why="Padding only fills a batch up to one length, and an attention mask hides it from the model. The loss has a "
    "mask of its own: it skips the targets that equal `ignore_index`, which is -100 unless you change it.",
    rule_of_thumb="Print one row of ids, of the attention mask and of the labels, one under the other.",
    causes=[*AFTERMATH, "unused-parameter", "weights-not-updated"],
    example="""
        embed, head = nn.Embedding(10, 8), nn.Linear(8, 10)
        def loss_of(ids, attention_mask, labels):
            scores = head(embed(ids))[:, :-1]
            return nn.functional.cross_entropy(scores.flatten(0, 1), labels[:, 1:].flatten())
        mask = torch.arange(12) < torch.tensor([[4], [6], [7]])
        ids = torch.randint(1, 10, (3, 12)) * mask
      - labels = ids.clone()
      + labels = ids.masked_fill(~mask, -100)
        loss_of(ids, mask, labels).backward()
    """,
)
