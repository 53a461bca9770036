"""One rank of test_distributed.py: trains each way, plain and watched, and writes down what it saw."""

import contextlib
import json
import sys
from pathlib import Path

import torch
import torch.distributed as dist
from torch import nn

import gradwidget


class Net(nn.Module):
    def __init__(self, fault):
        super().__init__()
        self.body, self.spare, self.head = nn.Linear(4, 8), nn.Linear(8, 8), nn.Linear(8, 2)
        self.fault = fault

    def forward(self, x):
        hidden = self.body(x).tanh()
        if self.fault == "cut":
            hidden = hidden.detach()
        if self.fault == "reduce":
            dist.all_reduce(total := hidden.detach().sum(0))
            hidden = hidden - total
        return self.head(hidden if self.fault == "unused" else self.spare(hidden))


def spread(net, way):
    if way == "ddp":
        return nn.parallel.DistributedDataParallel(net)
    from torch.distributed.fsdp import fully_shard

    for module in (net.body, net):
        fully_shard(module, mesh=dist.init_device_mesh("cpu", (dist.get_world_size(),)))
    return net


def train(way, fault, watcher):
    torch.manual_seed(0)
    net = spread(Net(fault), way)
    opt = torch.optim.Adam(net.parameters(), lr=0.01)
    torch.manual_seed(dist.get_rank())
    with contextlib.suppress(RuntimeError), watcher:
        for x in torch.randn(4, 8, 4):
            opt.zero_grad()
            net(x).square().mean().backward()
            opt.step()
    local = [getattr(each, "to_local", each.detach)() for each in net.parameters()]
    gradients = [each.grad for each in net.parameters() if each.grad is not None]
    norms = [getattr(each, "to_local", each.detach)().norm().item() for each in gradients]
    return {"weights": [each.tolist() for each in local], "norms": norms}


def main(folder, way):
    dist.init_process_group("gloo")
    results = {}
    for fault in ("none", "cut", "unused"):
        watcher = gradwidget.watch()
        plain, watched = train(way, fault, contextlib.nullcontext()), train(way, fault, watcher)
        results[fault] = {"plain": plain, "watched": watched, "report": watcher.report.to_dict()}
    # A collective call of ours would find no partner here, and hang.
    results["reduce"] = {"plain": train(way, "reduce", contextlib.nullcontext())}
    for fault in ("none", "reduce"):
        watcher = gradwidget.watch(experiments="all") if dist.get_rank() == 0 else contextlib.nullcontext()
        results[fault]["alone"] = train(way, fault, watcher)
        results[fault]["alone's report"] = watcher.report.to_dict() if dist.get_rank() == 0 else None
    Path(folder, f"{dist.get_rank()}.json").write_text(json.dumps(results))
    dist.destroy_process_group()


if __name__ == "__main__":
    main(*sys.argv[1:])
