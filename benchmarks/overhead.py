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

import torch
import torch._dynamo  # the first optimizer imports it, with or without us
from workloads import WORKLOADS, mlp

# name: the share of the turns that it takes. The slow ones cost the same at every step, so a sample will do.
VARIANTS = {"plain": 1, "gradwidget": 1, "norm hook": 0.25, "anomaly mode": 0.1, "gradwidget --trace all": 0.1}
FEWEST_TURNS = 5


def instrument(variant):
    if variant.startswith("gradwidget"):
        import gradwidget

        return gradwidget.watch(trace="all" if variant.endswith("all") else "auto")
    if variant == "anomaly mode":
        warnings.simplefilter("ignore")
        return torch.autograd.detect_anomaly()
    return contextlib.nullcontext()


def hook_norms(model):
    norms = {}
    for name, parameter in model.named_parameters():
        parameter.register_hook(lambda gradient, name=name: norms.update({name: gradient.norm().item()}))


def settle_on_one_core():
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    torch.set_num_threads(1)
    torch.manual_seed(0)
    mlp().step()  # torch sets up its engine in the first step, with or without us


def work(variant, workload, pipe):
    settle_on_one_core()
    build, _, steps_in_a_turn = WORKLOADS[workload]
    pipe.send("ready")
    pipe.recv()
    began = time.process_time()  # from here on everything counts: imports, building, analysis and the HTML
    with instrument(variant) as watched:
        training = build()
        if variant == "norm hook":
            hook_norms(training.model)
        goes_on = True
        while goes_on:
            start = time.process_time()
            for _ in range(steps_in_a_turn):
                training.step()
            pipe.send(time.process_time() - start)
            goes_on = pipe.recv()
    if variant.startswith("gradwidget"):
        assert not any(each.severity != "note" for each in watched.report.findings), watched.report
        watched.report._repr_html_()
    pipe.send((time.process_time() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024))


def measure(workload, variants):
    """For each variant: the time of each turn that it took, its whole time, and its peak memory."""
    context, pipes = multiprocessing.get_context("fork"), {}
    for variant in variants:
        pipes[variant], theirs = context.Pipe()
        context.Process(target=work, args=(variant, workload, theirs), daemon=True).start()
        theirs.close()
        pipes[variant].recv()
    _, steps, steps_in_a_turn = WORKLOADS[workload]
    turns, times = steps // steps_in_a_turn, {variant: {} for variant in variants}
    for turn in range(turns):
        for variant, pipe in pipes.items():
            if turn % min(round(1 / VARIANTS[variant]), turns // FEWEST_TURNS) == 0:
                pipe.send(True)
                times[variant][turn] = pipe.recv()
    return {variant: (times[variant], *(pipe.send(False) or pipe.recv())) for variant, pipe in pipes.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workload", choices=WORKLOADS, action="append")
    parser.add_argument("--variant", choices=[*VARIANTS][1:], action="append")
    arguments = parser.parse_args()
    print("| workload | variant | steady state | whole cell | added | of which once | more memory |")
    print("| --- | --- | --- | --- | --- | --- | --- |")
    for workload in arguments.workload or WORKLOADS:
        results = measure(workload, ["plain", *(arguments.variant or [*VARIANTS][1:])])
        plain_turns, plain_total, plain_memory = results.pop("plain")
        print(f"| {workload} | plain | | {plain_total:.1f} s | | | |")
        for variant, (turns, total, memory) in results.items():
            late = [turn for turn in turns if turn >= len(plain_turns) // 2]
            steady = sum(map(turns.get, late)) / sum(map(plain_turns.get, late))
            cells = [f"{total / plain_total:.2f}×", f"{total - plain_total:.1f} s"]
            cells += [f"{total - steady * plain_total:.1f} s", f"{memory - plain_memory:.0f} MB"]
            whole = " | ".join(cells if len(turns) == len(plain_turns) else [""] * len(cells))
            print(f"| {workload} | {variant} | {steady:.2f}× | {whole} |", flush=True)


if __name__ == "__main__":
    main()
