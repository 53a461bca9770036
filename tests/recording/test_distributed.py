"""`watch()` under torchrun, with two gloo ranks on loopback."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")]


@pytest.fixture(scope="module", params=["ddp", "fsdp2"])
def ranks(request, tmp_path_factory):
    if request.param == "fsdp2" and torch.__version__ < (2, 7):
        pytest.skip("this torch has no FSDP2 on the CPU")
    folder = tmp_path_factory.mktemp(request.param)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = f"-m torch.distributed.run --nproc-per-node=2 --master-addr=127.0.0.1 --master-port={port}".split()
    command = [sys.executable, *options, Path(__file__).with_name("distributed_run.py"), folder, request.param]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return [json.loads((folder / f"{rank}.json").read_text()) | {"way": request.param} for rank in range(2)]


def test_same_bits_even_if_one_rank_alone_is_watched(ranks):
    for rank in ranks:
        assert all(rank[fault]["alone"] == rank[fault]["plain"] for fault in ("none", "reduce"))
        for fault in ("none", "cut", "unused"):
            assert rank[fault]["watched"] == rank[fault]["plain"]


def test_experiments_run_no_collective(ranks):
    plain, reduced = (ranks[0][fault]["alone's report"] for fault in ("none", "reduce"))
    assert reduced["experiments"] == []
    if ranks[0]["way"] == "ddp":  # the learning of sharded weights is not judged, so nothing is tried on them
        assert any("did not give the step's own loss" in gap for gap in reduced["gaps"])
        assert "learning rates" in [each["name"] for each in plain["experiments"]]


def test_each_rank_gets_a_healthy_report_with_its_own_norms(ranks):
    for rank in ranks:
        report, sharded = rank["none"]["report"], rank["way"] == "fsdp2"
        assert (report["verdict"]["level"], report["findings"]) == ("healthy", [])
        assert [each["grad_norm"] for each in report["parameters"]] == pytest.approx(rank["none"]["plain"]["norms"])
        assert {each["sharded"] for each in report["parameters"]} == {sharded}
        assert any("shard" in gap for gap in report["gaps"]) == sharded


def test_cut_is_found_on_its_line(ranks):
    for rank in ranks:
        (finding,) = rank["cut"]["report"]["findings"]
        assert (finding["code"], finding["location"]["source"].strip()) == (
            "graph-detached",
            "hidden = hidden.detach()",
        )


def test_unused_layer_is_named(ranks):
    for rank in ranks:
        report = rank["unused"]["report"]
        (finding,) = report["findings"]
        assert finding["code"] == "unused-parameter"
        assert ".spare`" in finding["title"]
        if rank["way"] == "ddp":
            assert "Expected to have finished reduction" in report["error"]
            assert finding["severity"] == "error"
