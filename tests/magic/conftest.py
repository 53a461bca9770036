import pytest
from magic.cells import SETUP
from magic.kernel import start_kernel


@pytest.fixture(scope="module")
def shared_kernel(tmp_path_factory):
    with start_kernel(tmp_path_factory.mktemp("kernel")) as kernel:
        assert kernel.run("%load_ext gradwidget").reply["status"] == "ok"
        yield kernel


@pytest.fixture
def kernel(shared_kernel):
    """The module's kernel, with a new `net` and `x`."""
    assert shared_kernel.run(SETUP).reply["status"] == "ok"
    return shared_kernel


@pytest.fixture
def shell(shell):
    shell.must_run(SETUP)
    return shell
