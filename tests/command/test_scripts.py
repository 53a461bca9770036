import os
import subprocess
import sys

import pytest
from command.programs import HEALTHY, LOOP, PILES_UP, RAISES, SETUP

import gradwidget


@pytest.mark.parametrize(
    ("source", "code", "words"),
    [
        (HEALTHY, 0, "Healthy: the loss fell from"),
        (HEALTHY + "raise SystemExit(0)", 0, "Healthy"),
        (PILES_UP, 1, "more: gradwidget --explain missing-zero-grad"),
        (PILES_UP + "raise SystemExit", 1, "train.py, line 6"),
        (HEALTHY + "1 / 0", 1, "The script raised ZeroDivisionError"),
        (HEALTHY + "raise SystemExit('no data')", 1, "no data"),
        (SETUP, 3, "No backward pass ran"),
        (HEALTHY + "raise SystemExit(7)", 7, "The script raised SystemExit with an error status"),
        (HEALTHY + "raise KeyboardInterrupt", 130, "Interrupted after 4 steps"),
    ],
    ids=range(9),
)
def test_exit_code_and_report(command, source, code, words):
    done = command("train.py", train_py=source)
    assert (done.code, done.out) == (code, "")
    assert words in done.err
    assert "cell" not in done.err


def test_report_follows_a_traceback_with_none_of_our_frames(command):
    traceback, _, report = command("train.py", train_py=RAISES).err.partition("gradcheck:")
    assert traceback.splitlines()[1].endswith('train.py", line 6, in <module>')
    assert "gradwidget/" not in traceback
    assert "error[graph-detached]" in report


@pytest.mark.slow
@pytest.mark.parametrize("target", [["tools/show.py"], ["-m", "tools.show"], ["-m", "tools"]])
def test_code_runs_as_under_python(tmp_path, target):
    (tmp_path / "tools").mkdir()
    source = "import sys, pickle\nclass Own: pass\npickle.dumps(Own())\n"
    source += "print(__name__, __file__, __package__, __spec__ and __spec__.name, sys.argv, sys.path[0], input())"
    for name in ("show.py", "__main__.py"):
        (tmp_path / "tools" / name).write_text(source)
    plain, checked = (
        subprocess.run(
            [sys.executable, *tool, *target, "--steps", "--", "-h"], cwd=tmp_path, input=b"typed", capture_output=True
        )
        for tool in ([], ["-m", "gradwidget"])
    )
    assert checked.stdout == plain.stdout != b""
    assert (plain.returncode, checked.returncode) == (0, 3)


@pytest.mark.parametrize(
    "content",
    [
        ("# café\n" + RAISES).replace("\n", "\r\n").encode("utf-8-sig"),
        ("# coding: latin-1\n" + RAISES.replace("net(x)", "'é' and net(x)")).encode("latin-1"),
        ("\n" + RAISES.replace("    ", "\t")).encode(),
    ],
    ids=["mark and CRLF", "coding line", "tabs"],
)
def test_file_as_people_save_it(command, tmp_path, content):
    done = command("train.py", train_py=content)
    assert "`net(x).detach()` cuts" in done.err
    assert "--> train.py, line 7" in done.err
    assert (tmp_path / "train.py").read_bytes() == content


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("", "name a script"),
        ("missing.py", "cannot run missing.py: No such file"),
        (".", "cannot run ."),
        ("bad.py", "bad.py has a syntax error in line 2"),
        ("-m missing", "no module missing"),
        ("-m missing.part", "cannot run the module"),
        ("--stepz 3 train.py", "--stepz"),
        ("--steps 0 train.py", "at least 1"),
        ("--ignore graph-detach train.py", "Did you mean graph-detached?"),
        ("--library missing train.py", "missing is not a folder"),
        ("--save out.pdf train.py", "cannot tell the format"),
        ("--save missing/out.json train.py", "does not exist"),
        ("--save code.txt code.txt", "would overwrite"),
        ("--save c.json train.py --config ./c.json", "would overwrite c.json"),
        ("--save c.json train.py --config=c.json", "would overwrite c.json"),
        ("--save c.json train.py files=[a.json,c.json]", "would overwrite c.json"),
        ("--keep-going train.py", "for the cells of a notebook"),
    ],
)
def test_refusal_comes_before_any_code_runs(command, line, words):
    done = command(line, train_py="print('ran')", bad_py="print('ran')\nif", code_txt="print('ran')")
    assert (done.code, done.out) == (2, "")
    assert words in done.err
    assert "Traceback" not in done.err


def test_saving_goes_where_the_command_was_typed(command, tmp_path):
    done = command(
        "--quiet --save a.json --save b-{rank}.md train.py", train_py="import os\nos.chdir('..')\n" + PILES_UP
    )
    assert (done.code, done.err) == (1, "")
    assert gradwidget.load(tmp_path / "a.json").findings[0].location.file == "train.py"
    assert "missing-zero-grad" in (tmp_path / "b-0.md").read_text()


def test_steps_skip_the_rest_and_name_a_functions_variables(command):
    body = SETUP + "try:\n" + "".join(f"    {line}\n" for line in (LOOP + "    print('saved', step)").split("\n"))
    body += "except Exception: print('caught')\nfinally: print('closed')\nprint('done')"
    done = command("--steps 2 train.py", train_py="def main():\n    " + body.replace("\n", "\n    ") + "\nmain()")
    assert (done.code, done.out) == (0, "saved 0\n")
    assert "in 2 steps" in done.err
    assert "\nnet.weight " in done.err


@pytest.mark.parametrize(
    ("option", "place"), [("", "vendor/tools.py, line 2"), ("--library vendor", "train.py, line 5")]
)
def test_library_is_never_blamed(command, option, place):
    script = SETUP + "from vendor.tools import score\nscore(net, x).backward()"
    done = command(
        f"{option} train.py", train_py=script, vendor__tools_py="def score(net, x):\n    return net(x).detach().sum()"
    )
    assert f"--> {place}" in done.err


def test_explain(command):
    assert command("--explain graph-reused").out.startswith("## graph-reused")
    assert "| `step-order` |" in command("--explain").out


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")
def test_each_rank_saves_its_report_under_torchrun(tmp_path):
    wrap = "torch.distributed.init_process_group('gloo')\nnet = torch.nn.parallel.DistributedDataParallel(net)\n"
    (tmp_path / "train.py").write_text(SETUP + wrap + LOOP.replace("opt.zero_grad()", "pass"))
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d"]
    launch += ["--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1", "-m", "gradwidget"]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    done = subprocess.run(
        [*launch, "--steps", "3", "--save", "{rank}.json", "train.py"],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
        timeout=180,
    )
    for rank in range(2):
        assert f"Rank {rank} of 2:\nTrainable:" in done.stderr
        assert gradwidget.load(tmp_path / f"{rank}.json").findings[0].code == "missing-zero-grad"
