"""However a script ends, it gets its report, and the stop of `--steps` saves nothing."""

import signal
import subprocess
import sys

import psutil
import pytest
from command.programs import HEALTHY, LOOP, PILES_UP, RAISES, SETUP

import gradwidget

SAVE = "torch.save(net.state_dict(), 'model.pt')"
ENDLESS = "def train():\n    while True:\n        opt.zero_grad(); net(x).square().mean().backward(); opt.step()\n"


def indented(code):
    return "".join(f"    {line}\n" for line in code.splitlines())


@pytest.mark.slow
@pytest.mark.parametrize(
    "rest",
    [
        f"try: train()\nexcept: pass\n{SAVE}",
        "try: train()\nfinally: open('model.pt', 'a').write('more')",
        f"import atexit\natexit.register(lambda: {SAVE})\ntrain()",
        f"import threading\n(thread := threading.Thread(target=train)).start()\nthread.join()\n{SAVE}",
        "import threading\nthreading.Thread(target=threading.Event().wait).start()\ntrain()",
        f"import signal\nsignal.signal(signal.SIGTERM, lambda *_: {SAVE})\ntrain()",
    ],
    ids=["except", "finally", "atexit", "thread", "helper thread", "handler"],
)
def test_steps_leave_at_the_stop(command, tmp_path, rest):
    done = command("--steps 3 --save r.json train.py", train_py=SETUP + ENDLESS + rest, model_pt="trained")
    assert (done.code, (tmp_path / "model.pt").read_text()) == (0, "trained"), done.err
    assert gradwidget.load(tmp_path / "r.json").history.total_steps == 3


def test_steps_leave_no_worker_behind(command):
    start = "import multiprocessing, subprocess, time\n"
    start += "(worker := multiprocessing.get_context('fork').Process(target=time.sleep, args=(600,))).start()\n"
    start += "batches = iter(torch.utils.data.DataLoader(x, num_workers=1))\n"
    start += "print(worker.pid, subprocess.Popen(['sleep', '600']).pid, batches._workers[0].pid)\n"
    done = command("--steps 3 train.py", train_py=SETUP + ENDLESS + start + "train()")
    assert (done.code, "Traceback" in done.err, len(done.out.split())) == (0, False, 3)
    for pid in map(int, done.out.split()):
        try:
            psutil.Process(pid).wait(0.5)
        except psutil.TimeoutExpired:
            assert psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            pass


@pytest.mark.parametrize(
    ("source", "code", "words"),
    [
        (PILES_UP + "import os; os._exit(0)", 1, "pile up"),
        (HEALTHY + "import os; os._exit(0)", 0, "Healthy"),
        (HEALTHY + "import os; os._exit(9)", 9, "SystemExit"),
        (HEALTHY + "import os, time; os.kill(os.getpid(), 15); time.sleep(9)", -signal.SIGTERM, "by SIGTERM after 4"),
        (f"try:\n{indented(RAISES)}except Exception:\n    raise SystemExit(1)", 1, "detach()` cuts"),
        (f"try:\n{indented(RAISES)}except Exception:\n    raise SystemExit", 1, "detach()` cuts"),
        (HEALTHY + "try: next(iter(()))\nexcept StopIteration: raise SystemExit", 0, "Healthy"),
        (HEALTHY + "import os, sys; sys.stderr.close(); os.close(2)", 0, "Healthy"),
        (HEALTHY + "import os; os.mkdir('gone'); os.chdir('gone'); os.rmdir('../gone')", 0, "Healthy"),
        (HEALTHY + "import signal; signal.signal(14, lambda *_: 1 / 0); signal.setitimer(0, 0.02)", 0, "Healthy"),
    ],
    ids=range(10),
)
def test_every_ending_gets_its_report(command, tmp_path, source, code, words):
    done = command("--save r.json --save r.html train.py", train_py=source)
    assert done.code == code, done.err
    assert words in done.err
    assert words in gradwidget.load(tmp_path / "r.json").verdict.text


def test_handler_that_calls_the_one_before_it_is_not_cut_short(command):
    handler = "import signal\nbefore = signal.signal(15, lambda *given: callable(before) and before(*given))\n"
    done = command("train.py", train_py=SETUP + handler + "signal.raise_signal(15)\n" + LOOP)
    assert (done.code, "in 4 steps" in done.err) == (0, True)


def test_error_message_names_no_folder_of_the_users(command, tmp_path):
    command("--save r.json train.py", train_py=HEALTHY + "import os; open(os.path.abspath('data.csv'))")
    saved = (tmp_path / "r.json").read_text()
    assert "data.csv" in saved and str(tmp_path) not in saved


def test_empty_patch_does_not_replace_an_earlier_one(command, tmp_path):
    done = command("--save fix.patch train.py", train_py=HEALTHY, fix_patch="earlier")
    assert ((tmp_path / "fix.patch").read_text(), "left as it was" in done.err) == ("earlier", True)


@pytest.mark.slow
def test_modules_beside_the_script_are_its_own_and_not_ours(tmp_path):
    (tmp_path / "src").mkdir()
    for name in ("statistics", "jinja2"):
        (tmp_path / "src" / f"{name}.py").write_text("print('own')")
    (tmp_path / "src/train.py").write_text(HEALTHY + "import statistics")
    line = [sys.executable, "-m", "gradwidget", "--save", "r.html", "src/train.py"]
    done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "own\n"), done.stderr
