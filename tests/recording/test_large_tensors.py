"""Our time and memory follow what the user's operations touched. The simulated device counts both."""

import math

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from recording.simulated_device import simulated_device
from shell import blamed

from gradwidget.capture.tensors import finiteness, measure

WITHOUT_COPIES = "--experiments off"  # those have a budget of their own
SETUP = """\
net, big = nn.Linear(8, 1), torch.zeros(500_000, 8)
mask, rows = torch.full((64, 64), -torch.inf).triu(1), torch.arange(4)
table = nn.Embedding.from_pretrained(big, freeze=False, sparse=True)"""
LIGHT_WORK = {
    "an expanded mask": "mask.expand(32, 32, 64, 64).transpose(0, 3)",
    "overlapping windows": "big.unfold(0, 100, 1)",
    "a slice": "net(big[100:116]).sum().backward()",
    "a view of all": "net(big.view(-1, 4, 8).detach()[7]).sum().backward()",
    "rows by index": "net(big[rows] + big.index_select(0, rows)).sum().backward()",
    "small writes": "big[3] = 1.0\nbig[rows] += 1\nbig.index_add_(0, rows, torch.ones(4, 8))\nbig[5].mul_(2)",
    "its shape": "big.new_zeros(3), torch.ones(2).type_as(big)",
    "a sparse table": "net(table(rows)).sum().backward()",
    "data on disk": "import numpy\ndisk = numpy.memmap('data', 'float32', 'w+', shape=big.shape)\n"
    "net(torch.from_numpy(disk)[:16]).sum().backward()",
}


@pytest.mark.parametrize("work", LIGHT_WORK)
def test_little_is_read_of_a_large_tensor_that_is_hardly_touched(shell, work, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shell.must_run(SETUP)
    with simulated_device() as device:
        assert shell.check(LIGHT_WORK[work], WITHOUT_COPIES).error is None
    assert device.entries_read < 100_000


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_temporaries_are_bounded(shell, monkeypatch, dtype):
    monkeypatch.setattr(measure, "PART", 10_000)
    shell.must_run(f"w = torch.randn(1000, 1000, dtype=torch.{dtype}, requires_grad=True)")
    with simulated_device() as device:
        report = shell.check("w.sub(3).sqrt().sum().backward()", WITHOUT_COPIES)
    assert [code for code, _ in blamed(report)] == ["nan-gradient"]
    assert device.largest_temporary <= 9 * 10_000


@pytest.mark.parametrize(
    ("spoil", "use"),
    [
        ("big[7000, 1] = torch.nan", "big[6000:8000].view(-1, 2, 8)"),
        ("big[2, 1] = torch.nan", "big[rows]"),
        ("big[2, 1] = torch.nan", "big[:2000].mul_(2)"),
    ],
)
def test_bad_data_in_a_large_tensor_is_told_as_in_a_small_one(shell, monkeypatch, spoil, use):
    cell = f"net({use}).sum().backward()"
    shell.must_run(SETUP, spoil)
    (large,) = shell.check(cell).findings
    monkeypatch.setattr(finiteness, "SMALL", math.inf)
    shell.must_run(SETUP, spoil)
    assert large.title == shell.check(cell).findings[0].title == "The input data holds NaN"


@pytest.mark.skipif(torch.__version__ < (2, 4), reason="this version of torch hides indexing")
def test_nan_that_is_written_into_a_large_tensor_keeps_its_line(shell):
    shell.must_run(SETUP)
    spoil = "big[3] = torch.zeros(8).log()"
    assert blamed(shell.check(f"{spoil}\nbig[4] = 1\nnet(big[:1000]).square().sum().backward()")) == [
        ("nan-gradient", spoil)
    ]


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16, torch.complex64])
def test_many_small_tensors_get_the_norms_that_each_would_get_alone(dtype):
    shapes = [(), (3,), (2, 5)] * 70 + [(7,), (0,)]
    tensors = {key: torch.randn(shape, dtype=dtype).t() for key, shape in enumerate(shapes)}
    for key, factor in enumerate([0, 1e30, 1e-30, math.inf, math.nan]):
        tensors[3 * key + 1] *= factor
    alone = {key: measure.norms({key: each})[key] for key, each in tensors.items()}
    with simulated_device(), torch.autocast("cpu"):
        assert measure.norms(tensors) == pytest.approx(alone, rel=1e-5, abs=0, nan_ok=True)


@given(st.lists(st.integers(1, 5), min_size=1, max_size=4), st.integers(1, 30), st.integers(0, 999))
@settings(derandomize=True, database=None, deadline=None, max_examples=60)
def test_parts_give_the_answers_of_the_whole(shape, part, seed):
    tensor = torch.randn(shape, generator=torch.Generator().manual_seed(seed)).relu().transpose(0, -1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(measure, "PART", part)
        assert measure.count_nonzero(tensor) == tensor.count_nonzero()
        for each in (tensor.bfloat16().expand(3, *tensor.shape), tensor * 1e30, tensor * 1e-30):
            assert measure.norms({0: each})[0] == pytest.approx(each.double().norm().item(), rel=1e-5, abs=0)
        zeros = (tensor == 0).nonzero().tolist()
        assert measure.first_non_finite(tensor.log()) == ((-math.inf, tuple(zeros[0])) if zeros else None)


@pytest.mark.parametrize("bad", [math.nan, -math.nan, math.inf, -math.inf])
@pytest.mark.parametrize("at", [0, 7, 23])
def test_look_at_the_bytes_misses_no_bad_entry(bad, at):
    tensor = torch.randn(24)
    assert measure.is_surely_finite(tensor)
    tensor[at] = bad
    assert not any(map(measure.is_surely_finite, (tensor, tensor.view(4, 6).t(), tensor[at:], tensor[at].expand(3))))


def test_bytes_are_looked_at_only_in_a_small_storage_that_is_there():
    freed, ones = torch.ones(4), torch.ones(4)
    freed.untyped_storage().resize_(0)
    others = [freed, torch.ones(measure.SAMPLE + 1)[:2], ones.to("meta"), ones.to_sparse(), ones.half(), ones.double()]
    assert not any(map(measure.is_surely_finite, others))
    torch.vmap(lambda row: others.append(measure.is_surely_finite(row)) or row)(ones)
    assert others[-1] is False
