import shutil
import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parents[2] / "benchmarks"))


@pytest.fixture
def scripts(tmp_path, monkeypatch):
    """A copy of the training scripts, as the working folder."""
    folder = shutil.copytree(Path(__file__).with_name("scripts"), tmp_path / "scripts")
    monkeypatch.chdir(folder)
    return folder
