"""Runs that are very deep or very long: time, output size and peak memory, beside the plain run."""

import contextlib
import resource
import time
from concurrent.futures import ProcessPoolExecutor


def deep(torch):
    h = torch.ones(4, requires_grad=True)
    for _ in range(50_000):
        h = h * 1.00001
    h.sum().backward()
    return h


def long(torch, steps=200_000, fault_at=None):
    model = torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.Tanh(), torch.nn.Linear(8, 1))
    optimizer, x = torch.optim.SGD(model.parameters(), lr=1e-4), torch.randn(16, 8)
    for step in range(1, steps + 1):
        optimizer.zero_grad()
        hidden = model[1](model[0](x))
        if fault_at and step >= fault_at:
            hidden = hidden.detach()
        (model[2](hidden) - x[:, :1]).square().mean().backward()
        optimizer.step()


def late_fault(torch):
    long(torch, 20_000, fault_at=15_000)


RUNS = {"50,000-deep graph": deep, "200,000 steps": long, "a cut at step 15,000": late_fault}


def measure(name, watched):
    import torch
    import torch._dynamo  # the first optimizer imports it, with or without us

    import gradwidget

    torch.set_num_threads(1)
    torch.manual_seed(0)
    began, size, found = time.process_time(), 0, ""
    with gradwidget.watch() if watched else contextlib.nullcontext() as watcher:
        variables = RUNS[name](torch)  # noqa: F841 (they outlive the run, as a cell's do)
    if watched:
        report = watcher.report
        size = len(report._repr_html_().encode()) + len(str(report).encode())
        found = ", ".join(f"{each.code} at step {each.step:,}" for each in report.findings) or report.verdict.level
    return time.process_time() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024, size, found


def main():
    print("| run | plain | watched | plain memory | watched memory | output | result |")
    print("| --- | --- | --- | --- | --- | --- | --- |")
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for name in RUNS:
            (plain, base, _, _), (seconds, peak, size, found) = pool.map(measure, [name] * 2, [False, True])
            cells = f"{plain:.1f} s | {seconds:.1f} s | {base:.0f} MB | {peak:.0f} MB | {size / 1000:.0f} kB | {found}"
            print(f"| {name} | {cells} |")


if __name__ == "__main__":
    main()
