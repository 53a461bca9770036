"""The saved format. A file in saved/ was written by the release that introduced its number, and is never rewritten."""

import base64
import json
import re
import subprocess
import sys
import zlib
from pathlib import Path

import pytest
from bs4 import BeautifulSoup

import gradwidget
from gradwidget.data.schema import SCHEMA

SAVED = Path(__file__).parent / "saved"
FIRST = SAVED / "schema-1.json"
ENDINGS = (".json", ".html", ".md", ".txt", ".svg", ".dot")


def holds(new, old):
    """All of `old` is in `new`, which may have more keys."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


@pytest.mark.parametrize("version", range(1, SCHEMA + 1))
def test_every_version_loads_whole(version):
    path = SAVED / f"schema-{version}.json"
    assert holds(gradwidget.load(path).to_dict(), json.loads(path.read_text()) | {"schema": SCHEMA})


def test_first_version_renders_in_every_format_without_torch(tmp_path):
    script = f"""
import sys
sys.modules["torch"] = None  # importing it now raises
import gradwidget
report = gradwidget.load(sys.argv[1])
for ending in {ENDINGS}:
    report.save("report" + ending)
report.plot().savefig("flow.png")
assert report.widget().view.report is report
try:
    report.assert_healthy(ignore=["nan-gradient"])
except AssertionError as error:
    print(error)
"""
    done = subprocess.run([sys.executable, "-c", script, FIRST], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "error[graph-detached]" in done.stdout
    assert (tmp_path / "flow.png").read_bytes().startswith(b"\x89PNG")
    for ending in ENDINGS:
        assert "critic" in (tmp_path / f"report{ending}").read_text(encoding="utf-8")
    assert gradwidget.load(tmp_path / "report.json") == gradwidget.load(FIRST)


def test_keys_from_a_later_release_are_skipped(tmp_path):
    data = json.loads(FIRST.read_text())
    data["later"] = data["findings"][0]["later"] = data["parameters"][0]["later"] = 1
    (tmp_path / "later.json").write_text(json.dumps(data))
    assert gradwidget.load(tmp_path / "later.json") == gradwidget.load(FIRST)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "damaged"),
        (FIRST.read_bytes()[:500], "damaged"),
        (b"<!doctype html>", "not a report saved as .json"),
        (b"\x89PNG\xff", "not a report saved as .json"),
        (b"[1]", "no schema number"),
        (b'{"cells": []}', "no schema number"),
        (b'{"schema": 1}', "damaged.*verdict"),
        (b'{"schema": 1, "verdict": {"level": "great", "text": ""}}', "damaged.*level"),
        (b'{"schema": 999}', "upgrade gradwidget"),
    ],
    ids=range(9),
)
def test_load_says_what_is_wrong_with_a_file(tmp_path, content, words):
    (tmp_path / "report.json").write_bytes(content)
    with pytest.raises(ValueError, match=words):
        gradwidget.load(tmp_path / "report.json")


def test_failed_save_leaves_the_folder_as_it_was(tmp_path, monkeypatch):
    report = gradwidget.load(FIRST)
    (tmp_path / "report.txt").write_text("earlier")
    with pytest.raises(ValueError, match=r"'\.pdf': use one of \.json"):
        report.save(tmp_path / "report.pdf")
    with pytest.raises(FileNotFoundError, match="does not exist"):
        report.save(tmp_path / "missing" / "report.txt")

    def full_disk(path, *args, **kwargs):
        path.write_text("half")
        raise OSError("No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full_disk)
    with pytest.raises(OSError, match=r"No space.*report\.txt'$"):
        report.save(tmp_path / "report.txt")
    assert {each.name: each.read_text() for each in tmp_path.iterdir()} == {"report.txt": "earlier"}


def test_saving_again_keeps_the_mode_and_writes_through_a_link(tmp_path):
    real, link = tmp_path / "real.txt", tmp_path / "link.txt"
    real.touch(0o600)
    link.symlink_to(real)
    gradwidget.load(FIRST).save(link)
    assert (link.is_symlink(), real.stat().st_mode & 0o777, "critic" in real.read_text()) == (True, 0o600, True)


def test_report_with_a_patch_loads_whole_and_still_gives_its_diff(tmp_path):
    path = SAVED / "schema-1-patch.json"
    report = gradwidget.load(path)
    assert holds(report.to_dict(), json.loads(path.read_text()))
    report.save(tmp_path / "fix.patch")
    assert (
        "-        return self.layer(x).detach()\n+        return self.layer(x)\n"
        in (tmp_path / "fix.patch").read_text()
    )
    assert gradwidget.load(FIRST).findings[0].patch is None


def test_badly_encoded_text_is_saved_and_loaded(tmp_path):
    with pytest.raises(OSError, match="cannot read"), gradwidget.watch() as watched:
        raise OSError("cannot read caf\udce9.csv")
    for ending in ENDINGS:
        watched.report.save(tmp_path / f"report{ending.upper()}")
    assert gradwidget.load(tmp_path / "report.JSON") == watched.report


def test_report_holds_only_the_source_that_it_shows(shell, tmp_path):
    lines = [f"secret_{number} = {number}" for number in range(12)]
    lines[6] = "net = nn.Sequential(nn.Linear(4, 3), nn.Softmax(dim=1))"
    shell.must_run("\n".join(lines))
    loss = "F.cross_entropy(net(torch.randn(9, 4)), torch.arange(9) % 3).backward()"
    (stored,) = shell.run("\n".join(["%%gradcheck", *lines[:3], loss, *lines[9:]])).shown
    report = gradwidget.last_report()
    assert report.findings[0].patch
    for name in ("r.json", "r.html", "r.md", "r.txt", "r.patch", "r.svg", "r.dot"):
        report.save(tmp_path / name)
    texts = [each.read_text(encoding="utf-8") for each in tmp_path.iterdir()] + [*stored.values()]
    packed = re.findall(r'data-gradwidget="([^"]+)"', "".join(texts))
    texts += [zlib.decompress(base64.b64decode(each)).decode() for each in packed]
    visible = BeautifulSoup(stored["text/html"], "html.parser").get_text()
    assert set(re.findall(r"secret_\d+", "".join(texts))) == set(re.findall(r"secret_\d+", visible))
    assert len(packed) == 2 and "secret_11" not in visible
