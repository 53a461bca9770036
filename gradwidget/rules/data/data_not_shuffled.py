import itertools
import math
import statistics
from collections import Counter
from functools import partial

from gradwidget.analysis.learning.batches import calling_line
from gradwidget.data.batches import Batch, Labels
from gradwidget.data.finding import Picture
from gradwidget.data.wording import counted
from gradwidget.fixes.builders.data_not_shuffled import shuffle
from gradwidget.rules._base import Diagnoses, Diagnosis, Facts, Rule, Stage
from gradwidget.rules._learning import once_for_each_line
from gradwidget.source import feeding

FEWEST_BATCHES = 4
IN_RUNS = 0.8  # of the samples have the class of the next one
CERTAIN = 4  # standard errors, by which that share must exceed what a shuffled set gives
LOPSIDED = 0.75  # a chance this high that any two samples share their class gives such runs by itself


def check(facts: Facts) -> Diagnoses:
    return once_for_each_line(_sorted(facts, each) for each in facts.batches.training_sets)


def _sorted(facts: Facts, batches: list[Batch]) -> Diagnosis | None:
    seen = [(each, each.loss.labels) for each in batches if each.loss and each.loss.labels]
    if len(seen) < FEWEST_BATCHES or facts.step(seen[-1][0].iteration) - facts.step(seen[0][0].iteration) < 3:
        return None
    total = _counts(seen)
    steps = itertools.groupby(seen, lambda each: facts.step(each[0].iteration + 1))  # gradients may be accumulated
    overall, within = _alike(total), statistics.fmean(_alike(_counts([*each])) for _, each in steps)
    neighbours = [(a, b) for (one, a), (other, b) in itertools.pairwise(seen) if other.iteration - one.iteration == 1]
    # A sampler that draws a few classes for each batch also makes runs, but they end with the batch.
    goes_on = sum(a.last == b.first for a, b in neighbours) >= len(neighbours) / 2 or all(
        a.last <= b.first or b.first == min(total) for a, b in neighbours
    )
    error = math.sqrt(overall * (1 - overall) / sum(each.rows - 1 for each, _ in seen))
    in_runs = statistics.fmean(labels.like_the_next for _, labels in seen) >= max(IN_RUNS, overall + CERTAIN * error)
    if not (in_runs and goes_on and neighbours and overall < LOPSIDED and within > 1.3 * overall):
        return None
    batch, turns = seen[0][0], [key for key, _ in itertools.groupby(labels.counts[0][0] for _, labels in seen)]
    loader, loop = facts.trace.loaders.get(batch.loader or 0), feeding.loop_of(facts, batch)
    made = feeding.loader_of(facts, batch)
    is_in_order = bool(loader and loader.is_sequential)
    shares = {
        key: [dict(labels.counts).get(key, 0) / each.rows for each, labels in seen] for key, _ in total.most_common(10)
    }
    rows = tuple((f"class {key}", tuple(shares[key][:: 1 + len(seen) // 120])) for key in sorted(shares))
    return Diagnosis(
        title="The training batches come sorted by class",
        details=f"Of the {len(seen):,} batches that were looked at, the usual one holds "
        f"{counted(statistics.median_low(len(labels.counts) for _, labels in seen), 'class')} of the "
        f"{len(total):,}. Each stretch of steps teaches the model to answer with its own class, and undoes the last.",
        fix="Pass `shuffle=True` to the `DataLoader` of the training set."
        if is_in_order
        else "Shuffle the training set before each epoch, and its labels in the same order.",
        site=made or loop or calling_line(batch.place),
        label="hands out the samples in the order in which they are stored",
        related=[(loop, "trains on them in that order")],
        # One class after another, each only once, is also how a model is taught new classes on purpose.
        severity="warning" if is_in_order or len(turns) > len(set(turns)) else "note",
        symptom="The loss leaps up again and again, and the model favours the class that it saw last.",
        concerns=facts.timeline.reached,
        patch=partial(shuffle, made) if is_in_order else None,
        picture=Picture("classes", "The classes in each training batch, from the first batch to the last.", rows),
    )


def _counts(seen: list[tuple[Batch, Labels]]) -> Counter[int]:
    return sum((Counter(dict(labels.counts)) for _, labels in seen), Counter[int]())


def _alike(counts: dict[int, int]) -> float:
    """The chance that two samples have the same class."""
    return sum(count * count for count in counts.values()) / sum(counts.values()) ** 2


RULE = Rule(
    code="data-not-shuffled",
    group="data",
    stage=Stage.DATA,
    check=check,
    summary="The training set is sorted by class, and the batches follow that order.",
    why="Each step follows the gradient of one batch. That points the right way only if the batch is a fair sample of "
    "the data. A `DataLoader` does not shuffle unless you ask it to.",
    rule_of_thumb="Shuffle the training set in every epoch. A held-out set can stay in order.",
    causes=["zero-gradient", "exploding-gradient", "overfitting", "batchnorm-stats-mismatch"],
    example="""
        labels = torch.arange(256) // 64
        data = torch.utils.data.TensorDataset(torch.randn(256, 4) + torch.eye(4)[labels] * 3, labels)
      - loader = torch.utils.data.DataLoader(data, batch_size=16)
      + loader = torch.utils.data.DataLoader(data, batch_size=16, shuffle=True)
        net = nn.Linear(4, 4)
        opt = torch.optim.SGD(net.parameters(), lr=0.1)
        for x, y in loader:
            opt.zero_grad()
            nn.functional.cross_entropy(net(x), y).backward()
            opt.step()
    """,
)
