import gc
import os
import sys

import pytest

from gradwidget.data.gaps import STRICT

os.environ[STRICT] = "1"  # a fault of ours raises, where users would get a gap in the report
os.environ.setdefault("MPLBACKEND", "agg")
os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests run side by side, on small tensors

# Tests that train many models or start a process, besides those that are marked in their files.
SLOW = (
    "tests/magic/test_loading.py::test_configuration_file",
    "tests/magic/test_stopping.py::test_loop_on_autograd_grad",
    "tests/teaching/test_lessons.py",
    "tests/teaching/test_overfit.py::test_the_first_suspect",
)


def pytest_configure(config):
    config.addinivalue_line("markers", "gpu: needs CUDA or MPS, and is run by `make test-gpu`")


def pytest_itemcollected(item):
    if item.nodeid.startswith(SLOW):
        item.add_marker(pytest.mark.slow)


@pytest.fixture(autouse=True, scope="session")
def _cheap_garbage_collection():
    """Each full collection would walk all of torch, which takes longer than most tests."""
    import torch._dynamo  # noqa: F401

    gc.collect()
    gc.freeze()


@pytest.fixture(autouse=True)
def _no_mode_is_left():
    yield
    if torch := sys.modules.get("torch"):
        left = [torch._C._pop_torch_function_stack() for _ in range(torch._C._len_torch_function_stack())]
        assert left == []


@pytest.fixture
def shell():
    """A new shell with the extension loaded, torch imported and seeded."""
    from shell import PRELUDE, fresh_shell

    with fresh_shell("%load_ext gradwidget", PRELUDE) as shell:
        yield shell
