"""Every Python example in the README and the docs runs, each as one cell, and every link leads somewhere."""

import re
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from shell import fresh_shell

ROOT = Path(__file__).parents[1]
PAGES = [pytest.param(page, id=page.name) for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))]
RUN_AS_RULES = "diagnoses.md"  # by test_examples.py, which also checks what they show


def examples(page):
    """(code, whether a comment above it says that it raises)"""
    tokens = MarkdownIt().parse(page.read_text(encoding="utf-8"))
    return [
        (token.content, tokens[at - 1].content.strip() == "<!-- raises -->")
        for at, token in enumerate(tokens)
        if token.type == "fence" and token.info == "python"
    ]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [each for each in PAGES if examples(each.values[0]) and each.id != RUN_AS_RULES])
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with fresh_shell() as shell:
        for code, raises in examples(page):
            error = shell.run(code).error
            assert (error is not None) == raises, f"{code}\n{error!r}"


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    tokens = [
        each for block in MarkdownIt().enable("table").parse(page.read_text("utf-8")) for each in block.children or ()
    ]
    for link in filter(None, (each.attrs.get("href") or each.attrs.get("src") for each in tokens)):
        if "://" in link:
            continue
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
