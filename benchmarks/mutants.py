"""Plant one-line mistakes in a healthy training script, one at a time, and score gradwidget's report on each.

The plain PyTorch run of a mutant decides its class, and only the first class is scored:
  counted      it raises an error about gradients, or ends with other weights for a reason that a run shows
  like intent  it ends with other weights, but it is a program that someone might have meant
  unrelated    it raises some other error, or does not end
  no effect    it ends with the same weights
A mistake in the scoring leaves the weights alone, and counts if the script prints other figures. For the family
"data", give enough --steps to reach the scoring.

"cause" holds when the first finding is an error or a warning with a right code, and "line" when it is also on a right
line. An alarm that the unchanged script gets too is passed over.
"patched" counts the first findings that have a patch. Such a mutant is "repaired" if, with the patch, it raises
nothing, as many weights learn as in the original, and it either ends with the "same weights" or gets no new alarm.

Each run takes place in a copy of the script's folder and of the working folder. Very large folders are copied
only in part and linked for the rest, so a script that writes there, or to an absolute path, still does.
"""

import argparse
import json
import sys
from pathlib import Path

from planting import scoring
from planting.bench import Bench, Unfit
from planting.mutations import FAMILIES


def parse(argv: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--steps", type=int, default=12, metavar="N", help="stop each run after N steps (12)")
    parser.add_argument("--most", type=int, metavar="N", help="try only N mutants, spread over the kinds")
    parser.add_argument("--family", choices=list(FAMILIES), help="plant only these mistakes")
    parser.add_argument("--seed", type=int, default=0, help="chooses those mutants (0)")
    parser.add_argument("--seconds", type=float, default=120, help="the time limit of each run (120)")
    parser.add_argument("--json", type=Path, metavar="PATH", help="write a record of each mutant")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep mutants and plain runs, and use them again")
    parser.add_argument("--plain-only", action="store_true", help="classify the mutants, and never run gradwidget")
    parser.add_argument("script", type=Path)
    parser.add_argument("args", nargs=argparse.REMAINDER, help="passed on to the script")
    options = parser.parse_args(argv)
    if not options.script.is_file():
        parser.error(f"there is no file {options.script}")
    if options.json and not options.json.parent.is_dir():
        parser.error(f"there is no folder {options.json.parent}")
    if options.steps < 1 or (options.most or 0) < 0:
        parser.error("--steps must be at least 1, and --most at least 0")
    return options


def main(argv: list[str] | None = None) -> int:
    options = parse(argv)
    bench = Bench(options.script, options.args, options.steps, options.seconds, options.keep)
    try:
        mutants = bench.mutants(options.most, options.seed, options.family)
        records = [bench.record(mutant, not options.plain_only) for mutant in mutants]
    except Unfit as reason:
        print(f"{options.script} cannot be used: {reason}", file=sys.stderr)
        return 2
    unchanged = None if options.plain_only else bench.unchanged()
    if options.json:
        result = {"script": str(options.script), "args": options.args, "unchanged": unchanged, "mutants": records}
        options.json.write_text(json.dumps(result, indent=1))
    print(scoring.table(records))
    for record in filter(scoring.missed, records):
        print(scoring.miss(record))
    for record in (each for each in records if each["patch_fault"]):
        print(scoring.unsound(record))
    if unchanged:
        print("unchanged:", f"ALARM, {scoring.said(unchanged)}" if unchanged["alarms"] else unchanged["verdict"])
    return 0


if __name__ == "__main__":
    sys.exit(main())
