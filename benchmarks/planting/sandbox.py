"""Run a function in a forked process, inside a throwaway mirror of the script's surroundings."""

import multiprocessing
import os
import pickle
import random
import shutil
import signal
import sys
import tempfile
import traceback
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import numpy
import torch
import torch._dynamo  # the first optimizer would import it again in every fork

T = TypeVar("T")

_MOST_COPIES, _MOST_BYTES = 500, 64 * 2**20


class RunFailed(Exception):
    """The process ran out of time or died, so there is no result."""


def mirror(root: Path, folders: list[Path]) -> None:
    """Rebuild `folders` under `root`, so that relative paths, imports and `__file__` find what they would have found.

    What is in them is copied, since a mutant must not save its checkpoint over the user's. What is above them, and
    what is beyond the budget for copies, is linked.
    """
    above = {parent for folder in folders for parent in folder.parents} - set(folders)
    for folder in (*folders, *above):
        (root / folder.relative_to("/")).mkdir(parents=True, exist_ok=True)
    copies, room = _MOST_COPIES, _MOST_BYTES
    queue = deque([*folders, *above])
    while queue:
        folder = queue.popleft()
        for entry in sorted(folder.iterdir()) if os.access(folder, os.R_OK) else ():
            twin = root / entry.relative_to("/")
            if entry == root or os.path.lexists(twin):
                continue
            wanted = folder not in above and copies > 0 and not entry.name.startswith(".") and not entry.is_symlink()
            if wanted and entry.is_dir():
                twin.mkdir()
                queue.append(entry)
            elif wanted and entry.is_file() and entry.stat().st_size <= room:
                shutil.copy(entry, twin)
                room -= entry.stat().st_size
            else:
                twin.symlink_to(entry)
            copies -= wanted


def isolated(job: Callable[[Path], T], script: Path, source: bytes, seconds: float) -> T:
    """Call `job` with the path of a stand-in for `script` that holds `source`. It is seeded, and prints nowhere."""
    with tempfile.TemporaryDirectory(prefix="mutant-") as scratch:
        root, result = Path(scratch).resolve() / "root", Path(scratch) / "result"
        mirror(root, [script.parent, Path.cwd()])
        stand_in = root / script.relative_to("/")
        stand_in.unlink()  # it may be a link to the user's file
        stand_in.write_bytes(source)
        work = (job, stand_in, root / Path.cwd().relative_to("/"), result)
        child = multiprocessing.get_context("fork").Process(target=_child, args=work)
        child.start()
        try:
            child.join(seconds)
            late = child.is_alive()
        finally:
            with suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)  # with the workers of its data loaders
            child.kill()
            child.join()
        if not result.exists():
            raise RunFailed("timed out" if late else f"died with exit code {child.exitcode}")
        value, fault = pickle.loads(result.read_bytes())
    if fault:
        raise RunFailed(fault)
    return value


def _child(job: Callable[[Path], object], script: Path, cwd: Path, result: Path) -> None:
    os.setpgid(0, 0)
    os.chdir(cwd)
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):
        os.dup2(nowhere, stream)
    sys.stdout = sys.stderr = os.fdopen(nowhere, "w")
    sys.dont_write_bytecode = True
    os.environ["MPLBACKEND"] = "agg"
    torch.set_num_threads(1)  # sums come out the same each time, and a thread pool does not survive a fork
    for seed in (random.seed, numpy.random.seed, torch.manual_seed):
        seed(0)
    try:
        answer = job(script), None
    except BaseException:
        answer = None, traceback.format_exc()
    result.with_suffix(".part").write_bytes(pickle.dumps(answer))
    result.with_suffix(".part").rename(result)
    os._exit(0)  # a script's threads and exit handlers must not hold up the next run
