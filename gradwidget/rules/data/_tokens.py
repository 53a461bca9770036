"""What the rules about rows of tokens share."""

from collections.abc import Iterator

from gradwidget.data.batches import Batch, Score, Tokens
from gradwidget.data.finding import Picture
from gradwidget.rules._base import Facts


def token_losses(facts: Facts) -> Iterator[tuple[Score, list[Tokens], list[Batch]]]:
    """For each line that trains, its first loss over classes and what every batch of it showed."""
    for batches in facts.batches.training_sets:
        scores = [each.loss for each in batches if each.loss and each.loss.tokens]
        if scores:
            yield scores[0], [each.tokens for each in scores if each.tokens], batches


def strip(found: Tokens) -> Picture | None:
    row = tuple(float("acpC".index(each)) for each in found.strip)
    return Picture("tokens", "One row of a training batch, position by position.", (("", row),)) if row else None
