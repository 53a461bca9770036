"""What watching costs, beside the plain run, anomaly mode and a bare norm hook.

Whole runs vary too much to compare. So each variant is a process of its own, all pinned to one core; they take turns
every few steps through a pipe, and each sums its own CPU time.
"""

import argparse
import contextlib
import multiprocessing
import os
import resource
import time
import warnings

VARIANTS = ("plain", "gradwidget", "gradwidget --trace all", "norm hook", "anomaly mode")
# name: (steps, steps in one turn)
WORKLOADS = {"mlp": (20_000, 100), "transformer": (40, 1)}


def build(workload):
    import torch
    from torch import nn

    torch.manual_seed(0)
    if workload == "mlp":
        model = nn.Sequential(nn.Linear(32, 32), nn.ReLU(), nn.Linear(32, 32), nn.ReLU(), nn.Linear(32, 32))
        x, y = torch.randn(2, 16, 32)
    else:
        layer = nn.TransformerEncoderLayer(128, 4, 512, batch_first=True)
        model = nn.TransformerEncoder(layer, 4, enable_nested_tensor=False)
        x, y = torch.randn(2, 16, 64, 128)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)

    def step():
        optimizer.zero_grad()
        nn.functional.mse_loss(model(x), y).backward()
        optimizer.step()

    return model, step


def instrument(variant, model):
    import torch

    if variant.startswith("gradwidget"):
        import gradwidget

        return gradwidget.watch(trace="all" if variant.endswith("all") else "auto")
    if variant == "anomaly mode":
        warnings.simplefilter("ignore")
        return torch.autograd.detect_anomaly()
    if variant == "norm hook":
        norms = {}
        for name, parameter in model.named_parameters():
            parameter.register_hook(lambda gradient, name=name: norms.update({name: gradient.norm().item()}))
    return contextlib.nullcontext()


def work(variant, workload, pipe):
    import torch

    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    torch.set_num_threads(1)
    model, step = build(workload)
    steps, turn = WORKLOADS[workload]
    for _ in range(3):
        step()
    turns = []
    pipe.send("ready")
    pipe.recv()
    began = time.process_time()  # from here on everything counts: imports, set-up, analysis and the HTML
    with instrument(variant, model) as watched:
        for _ in range(steps // turn):
            start = time.process_time()
            for _ in range(turn):
                step()
            turns.append(time.process_time() - start)
            pipe.send("done")
            pipe.recv()
    if variant.startswith("gradwidget"):
        assert watched.report.verdict.level == "healthy", watched.report
        watched.report._repr_html_()
    pipe.send((turns, time.process_time() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024))


def measure(workload, variants):
    context = multiprocessing.get_context("spawn")
    pipes = {}
    for variant in variants:
        pipes[variant], theirs = context.Pipe()
        context.Process(target=work, args=(variant, workload, theirs), daemon=True).start()
    for pipe in pipes.values():
        pipe.recv()
    steps, turn = WORKLOADS[workload]
    results = {}
    for _ in range(steps // turn + 1):
        for variant, pipe in pipes.items():
            pipe.send("go")
            results[variant] = pipe.recv()
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workload", choices=WORKLOADS, action="append")
    parser.add_argument("--variant", choices=VARIANTS[1:], action="append")
    arguments = parser.parse_args()
    print("| workload | variant | steady state | whole cell | beyond steady state | peak memory |")
    print("| --- | --- | --- | --- | --- | --- |")
    for workload in arguments.workload or WORKLOADS:
        results = measure(workload, ["plain", *(arguments.variant or VARIANTS[1:])])
        plain_turns, plain_total, _ = results["plain"]
        half = len(plain_turns) // 2
        for variant, (turns, total, megabytes) in results.items():
            steady = sum(turns[half:]) / sum(plain_turns[half:])
            extra = total - steady * plain_total
            print(f"| {workload} | {variant} | {steady:.2f}× | {total:.1f} s | {extra:+.1f} s | {megabytes:.0f} MB |")


if __name__ == "__main__":
    main()
