import json
import os
import re
import tomllib
from pathlib import Path

from packaging.requirements import Requirement

ROOT = Path(__file__).parents[2]
_CONDA_NAMES = {"torch": "pytorch-cpu", "graphviz": "python-graphviz", "matplotlib": "matplotlib-base"}


def test_the_environment_pins_every_dependency_to_a_version_that_the_project_accepts():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    pins = dict(re.findall(r"(?m)^ +- ([\w-]+)==?([\d.]+)$", (ROOT / "binder/environment.yml").read_text()))
    for wanted in map(Requirement, [f"python{project['requires-python']}", *project["dependencies"]]):
        name = _CONDA_NAMES.get(wanted.name, wanted.name.lower())
        assert name in pins, f"binder/environment.yml does not pin {name}"
        assert pins[name] in wanted.specifier, wanted


def test_the_workspace_opens_the_start_page():
    workspace = json.loads((ROOT / "binder/workspace.json").read_text())
    current = workspace["data"]["layout-restorer:data"]["main"]["current"]
    assert ROOT / workspace["data"][current]["data"]["path"] == min((ROOT / "notebooks").glob("*.ipynb"))


def test_post_build_is_executable():
    assert os.access(ROOT / "binder/postBuild", os.X_OK)
