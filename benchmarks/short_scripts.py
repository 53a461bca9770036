"""How many short training scripts finish within 1.25 times their plain time and half a second.

Each runs to its end in a copy of its folder, plain and then under the command. Times are CPU times, with torch
imported beforehand, as it is in a notebook.
"""

import argparse
import contextlib
import runpy
import shlex
import sys
import time
from functools import partial
from pathlib import Path

from planting.sandbox import RunFailed, isolated

LONGEST, FACTOR, ALLOWANCE = 4.0, 1.25, 0.5


def plain(arguments, script):
    sys.argv, sys.path[0], began = [str(script), *arguments], str(script.parent), time.process_time()
    runpy.run_path(str(script), run_name="__main__")
    return time.process_time() - began


def checked(arguments, script):
    began = time.process_time()
    from gradwidget.cli import main

    main([str(script), *arguments])
    return time.process_time() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commands", type=Path, help="a file with a script and its arguments on each line")
    within = []
    print("| script | plain | checked | within the limit |\n| --- | --- | --- | --- |")
    for path, *arguments in filter(None, map(shlex.split, parser.parse_args().commands.read_text().splitlines())):
        script = Path(path).resolve()
        timed = partial(isolated, script=script, source=script.read_bytes())
        with contextlib.chdir(script.parent):
            try:
                before = timed(partial(plain, arguments), seconds=5 * LONGEST)
            except RunFailed as reason:
                print(f"| {script.name} | {str(reason).splitlines()[-1]} | | left out |")
                continue
            after = timed(partial(checked, arguments), seconds=300) if before <= LONGEST else None
        if after is None:
            print(f"| {script.name} | {before:.1f} s | | left out |")
        else:
            within.append(after <= FACTOR * before + ALLOWANCE)
            print(f"| {script.name} | {before:.2f} s | {after:.2f} s | {'yes' if within[-1] else 'no'} |", flush=True)
    print(f"\n{sum(within)} of {len(within)} scripts of up to {LONGEST:g} s finish within {FACTOR}× + {ALLOWANCE} s.")


if __name__ == "__main__":
    main()
