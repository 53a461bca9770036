"""What tracing adds to one operation, one backward pass and one update, on small tensors.

Every step is traced. As in overhead.py, the plain run and each checkout are processes that take turns on one core and
sum their own CPU time.
"""

import argparse
import contextlib
import gc
import multiprocessing
import sys
import time
from pathlib import Path

import torch
from overhead import settle_on_one_core
from workloads import WORKLOADS

TURNS = 200
STEPS_IN_A_TURN = {"mlp": 20, "ode": 1, "reinforce": 1}


class Counting(torch.overrides.TorchFunctionMode):
    """An operation is a call of torch that returns a tensor."""

    operations = 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        self.operations += isinstance(result, torch.Tensor)
        return result


def operations_in_a_step(workload):
    settle_on_one_core()
    loss, steps = WORKLOADS[workload][0]().loss, TURNS * STEPS_IN_A_TURN[workload]
    with Counting() as counting:
        for _ in range(steps):
            loss()
    return counting.operations / steps


def timed_step(training):
    """The seconds of its forward pass, its backward pass and its update."""
    start = time.process_time()
    loss = training.loss()
    forward = time.process_time()
    loss.backward()
    del loss  # freeing the graph belongs to the pass
    backward = time.process_time()
    training.optimizer.step()
    training.optimizer.zero_grad()
    return forward - start, backward - forward, time.process_time() - backward


def work(checkout, workload, pipe):
    settle_on_one_core()
    watch = contextlib.nullcontext()
    if checkout:
        sys.path.insert(0, str(checkout))
        import gradwidget

        assert Path(gradwidget.__file__).parents[1] == checkout, f"{checkout} holds no gradwidget"
        watch = gradwidget.watch(trace="all")
    with watch:
        gc.freeze()  # one full collection walks all of torch, and would swamp whichever part it fell into
        training = WORKLOADS[workload][0]()
        pipe.send("ready")
        while pipe.recv():
            pipe.send([timed_step(training) for _ in range(STEPS_IN_A_TURN[workload])])
    assert not checkout or not any("gradwidget failed" in gap for gap in watch.report.gaps), watch.report
    pipe.send("done")


def measure(workload, checkouts):
    """For each checkout, the microseconds that it adds to each part of a step."""
    context, pipes = multiprocessing.get_context("fork"), {}
    for checkout in (None, *checkouts):
        pipes[checkout], theirs = context.Pipe()
        context.Process(target=work, args=(checkout, workload, theirs), daemon=True).start()
        theirs.close()
        pipes[checkout].recv()
    steps = {checkout: [] for checkout in pipes}
    for _ in range(TURNS):
        for checkout, pipe in pipes.items():
            pipe.send(True)
            steps[checkout] += pipe.recv()
    for pipe in pipes.values():
        pipe.send(False)
        pipe.recv()
    means = {checkout: 1e6 * torch.tensor(times).mean(0) for checkout, times in steps.items()}
    return [means[checkout] - means[None] for checkout in checkouts]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workload", choices=STEPS_IN_A_TURN, action="append")
    parser.add_argument("--against", type=Path, action="append", default=[], help="another checkout, to compare with")
    arguments = parser.parse_args()
    checkouts = [each.resolve() for each in (Path(__file__).parents[1], *arguments.against)]
    print("| workload | checkout | an operation | a backward pass | an update |\n| --- | --- | --- | --- | --- |")
    for workload in arguments.workload or STEPS_IN_A_TURN:
        counts = torch.tensor([operations_in_a_step(workload), 1, 1])
        ours, *others = (added / counts for added in measure(workload, checkouts))
        print(f"| {workload} | this one |", *(f"{each:.1f} µs |" for each in ours), flush=True)
        for checkout, theirs in zip(checkouts[1:], others, strict=True):
            cells = (f"{each:.1f} µs, ratio {own / each:.2f} |" for own, each in zip(ours, theirs, strict=True))
            print(f"| {workload} | {checkout.name} |", *cells, flush=True)


if __name__ == "__main__":
    main()
