"""Mistakes and correct variations in fine-tuning jobs on real pretrained weights, each run under the command.

Every job saves its model, loads it again and prints its held-out loss. A mistake is then repaired, by its patch where
it gets one, and run again. With `--time`, the unchanged jobs are timed against their plain runs instead.
"""

import argparse
import json
import os
import re
import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

JOBS = Path(__file__).parent / "jobs"
SHARED = ("texts", "resnet")
LOAD = "model = AutoModelForSequenceClassification.from_pretrained(NAME)"
LABELS = "ids.masked_fill(mask == 0, -100)"
WRAP = "model = get_peft_model(AutoModelForSequenceClassification.from_pretrained(NAME), config)"
RELOAD = (
    f"{WRAP}\nmodel.save_pretrained('first')\nfresh = AutoModelForSequenceClassification.from_pretrained(NAME)\n"
    "model = PeftModel.from_pretrained(fresh, 'first'{})"
)
FREEZE = "for name, each in model.named_parameters():\n    each.requires_grad = {}"
# name: (job, the accepted codes, and pairs of old and new text)
RUNS = {
    "a rate of 5e-2": ("classifier", "learning-rate-too-high", "5e-5", "5e-2"),
    "a rate of 5e-3": ("classifier", "learning-rate-too-high", "5e-5", "5e-3"),
    "a rate of 5e-9": ("classifier", "learning-rate-too-low", "5e-5", "5e-9"),
    "a warm-up of 500 steps": ("classifier", "learning-rate-too-low", "warmup_steps=3", "warmup_steps=500"),
    "float16 weights": (  # few steps, since a CPU is slow in 16 bits
        *("classifier", "nan-gradient learning-rate-too-high", "max_steps=30", "max_steps=8"),
        *(LOAD, LOAD.replace("NAME", "NAME, dtype='float16'")),
    ),
    "bfloat16 weights": (
        *("classifier", "weights-not-updated", "5e-5", "1e-5", "max_steps=30", "max_steps=12"),
        *(LOAD, LOAD.replace("NAME", "NAME, dtype='bfloat16'")),
    ),
    "only the last block is unfrozen": (
        *("classifier", "fresh-layer-frozen"),
        *(LOAD, f"{LOAD}\n{FREEZE.format(repr('layer.5') + ' in name')}"),
    ),
    "everything is initialised again": (
        *("classifier", "weights-not-loaded", LOAD),
        f"{LOAD}\nfor each in model.parameters():\n    if each.dim() > 1:\n        each.data.normal_(0, 0.02)",
    ),
    "no task type": ("adapter", "fresh-layer-frozen", ', task_type="SEQ_CLS"', ""),
    "an adapter loaded for inference": ("adapter", "nothing-requires-grad fresh-layer-frozen", WRAP, RELOAD.format("")),
    "padding among the labels": (
        "language",
        "wrong-mask",
        LABELS,
        "ids",
        "padding=True",
        "padding='max_length', max_length=32",
    ),
    "the end token is masked": ("language", "wrong-mask", "mask == 0", "ids == tokenizer.pad_token_id"),
    "labels shifted by hand": (
        *("language", "labels-misaligned", "(ids, attention_mask=mask, labels=labels)"),
        "(ids[:, :-1], attention_mask=mask[:, :-1], labels=labels[:, 1:])",
    ),
    "a schedule for one epoch": ("language", "learning-rate-too-low", "2, 24)", "2, 8)"),
    "a rate of 0.1 for a language model": ("language", "learning-rate-too-high", "1e-4", "0.1"),
    "the answers are cut off": ("instructions", "wrong-mask", "max_length=32", "max_length=4"),
    "a schedule that steps once an epoch": ("seq2seq", "learning-rate-too-low", ', "interval": "step"', ""),
    "keys with a prefix": (
        "pictures",
        "weights-not-loaded",
        "(checkpoint,",
        "({f'module.{k}': v for k, v in checkpoint.items()},",
    ),
    "validation is not normalised": (
        "pictures",
        "preprocessing-mismatch",
        "model(normalised[320:])",
        "model(pixels[320:])",
    ),
    "the best weights are no copy": (
        *("pictures", "copy-is-alias", "copy.deepcopy(model.state_dict())", "model.state_dict()"),
        *("    if loss < lowest:", "    if lowest == float('inf'):"),
    ),
    **{job.stem: (job.stem, "") for job in sorted(JOBS.glob("*.py")) if job.stem not in SHARED},
    "only the head is trained": (
        *("classifier", "", "5e-5", "1e-3"),
        *(LOAD, f"{LOAD}\n{FREEZE.format(repr('classifier') + ' in name')}"),
    ),
    "accumulation and checkpointing": (
        *("classifier", "", "max_steps=30,"),
        "max_steps=12, gradient_accumulation_steps=2, gradient_checkpointing=True,",
    ),
    "an adapter that is trained further": ("adapter", "", WRAP, RELOAD.format(", is_trainable=True")),
    "packed instructions": ("instructions", "", "max_length=32,", "max_length=32, packing=True,"),
}


def run(folder, *words):
    """Its output, and the seconds of processor time that it took."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    environment = {**os.environ, "OMP_NUM_THREADS": "1"}
    done = subprocess.run([sys.executable, *words], cwd=folder, env=environment, capture_output=True, text=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return done.stdout + done.stderr, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def check(folder):
    output, _ = run(folder, "-m", "gradwidget", "--quiet", "--save", "r.json", "--save", "r.patch", "job.py")
    report = json.loads((folder / "r.json").read_text())
    score = re.search(r"reloaded (\S+)", output)
    return report, [each for each in report["findings"] if each["severity"] != "note"], score and score[1]


def judge(folder, name, codes):
    report, alarms, score = check(folder)
    found = [(each["code"], each["location"] and each["location"]["source"].strip()[:50]) for each in alarms]
    is_right = bool(alarms) and alarms[0]["code"] in codes.split() if codes else not alarms
    line = f"{'right' if is_right else 'WRONG'}  {name}: {found or report['verdict']['text'][:90]}; reloaded {score}"
    if alarms and alarms[0]["patch"]:
        subprocess.run(["git", "apply", "r.patch"], cwd=folder, check=True)
        _, alarms, score = check(folder)
        line += f"; patched: {len(alarms)} alarms, reloaded {score}"
    return line


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="only the runs whose name has this in it")
    parser.add_argument("--time", action="store_true")
    options = parser.parse_args()
    for name, (job, codes, *changes) in RUNS.items():
        if not re.search(options.pattern, name) or (options.time and name != job):
            continue
        with tempfile.TemporaryDirectory() as scratch:
            folder, text = Path(scratch), (JOBS / f"{job}.py").read_text()
            for old, new in zip(changes[::2], changes[1::2], strict=True):
                assert old in text, (name, old)
                text = text.replace(old, new, 1)
            for shared in SHARED:
                shutil.copy(JOBS / f"{shared}.py", folder)
            (folder / "job.py").write_text(re.sub(r"max_steps=\d+", "max_steps=20", text) if options.time else text)
            if options.time:
                plain, checked = (run(folder, *words, "job.py")[1] for words in ((), ("-m", "gradwidget")))
                print(f"{name}: {plain:.1f} s plain, {checked:.1f} s checked, {checked / plain:.2f} times", flush=True)
            else:
                print(judge(folder, name, codes), flush=True)


if __name__ == "__main__":
    main()
