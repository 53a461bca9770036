"""How often the replay gives a step's own loss, and what `auto` adds to the peak memory of a large model."""

import contextlib
import resource
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from unittest import mock

import torch

import gradwidget
from gradwidget.experiments.laboratory import Laboratory
from gradwidget.experiments.replay import NotPossible, isolated, trust

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
EVERY = 3  # of the cases, to save time


def fate_of(models):
    if not models:
        return "no step was kept"
    try:
        with isolated(models[0]):
            trust(models[0])
    except NotPossible as obstacle:
        return str(obstacle)
    return "exact"


def exactness():
    """Of the correct programs and the repaired twins that update weights."""
    from diagnoses.casebook import ALL
    from sameness import run

    fates, examine = Counter(), Laboratory.examine

    def note(laboratory, trace):
        if trace.optimizer_steps:
            fates[fate_of(list(laboratory._keeper.models.values()))] += 1
        return examine(laboratory, trace)

    with mock.patch.object(Laboratory, "examine", note), tempfile.TemporaryDirectory() as to, contextlib.chdir(to):
        for case in [each for each in ALL if each.folder not in ("long", "patches", "finetuning")][::EVERY]:
            run(*case.program(repaired=True)[:2], "--steps 2")
    return fates


def peak_memory(experiments):
    """A causal language model of 100 million weights, which gives `auto` a reason to look for a leak."""
    torch.manual_seed(0)
    with gradwidget.watch(experiments=experiments) as watched:
        layer = torch.nn.TransformerEncoderLayer(768, 12, 3072, batch_first=True)
        embed, body = torch.nn.Embedding(10_000, 768), torch.nn.TransformerEncoder(layer, 12)
        head, mask = torch.nn.Linear(768, 10_000), torch.nn.Transformer.generate_square_subsequent_mask(32)
        optimizer = torch.optim.AdamW([*embed.parameters(), *body.parameters(), *head.parameters()], lr=1e-4)
        for ids in torch.randint(10_000, (3, 4, 33)):
            optimizer.zero_grad()
            scores = head(body(embed(ids[:, :-1]), mask))
            torch.nn.functional.cross_entropy(scores.flatten(0, 1), ids[:, 1:].flatten()).backward()
            optimizer.step()
    assert bool(watched.report.experiments) == (experiments == "auto"), watched.report
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main():
    for experiments in ("off", "auto"):
        with ProcessPoolExecutor(1) as fresh:
            print(f"peak memory with {experiments}: {fresh.submit(peak_memory, experiments).result():,.0f} MB")
    for fate, count in exactness().most_common():
        print(f"{count}: {fate}")


if __name__ == "__main__":
    main()
