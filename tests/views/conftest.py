import os

import pytest
from axe_playwright_python.sync_playwright import Axe
from views import jupyter


# Not for the whole session: Playwright's event loop would get in the way of tests that run their own.
@pytest.fixture(scope="module")
def browser():
    if jupyter.find_browser() is None:
        (pytest.fail if os.environ.get("CI", "").lower() == "true" else pytest.skip)(jupyter.NO_BROWSER)
    with jupyter.chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """A page that fails its test on any console error, and on any request that would leave loopback."""
    context = browser.new_context(
        viewport={"width": 1280, "height": 1000}, permissions=["clipboard-read", "clipboard-write"]
    )
    page = context.new_page()
    problems = page.problems = []

    def refuse(route):
        if route.request.url not in page.expected_requests:
            problems.append(f"requested {route.request.url}")
        route.fulfill(body="")

    page.expected_requests = set()
    context.route(lambda url: url.startswith("http") and not url.startswith("http://127.0.0.1:"), refuse)
    page.on("pageerror", lambda error: problems.append(error.stack))
    page.on("console", lambda message: message.type == "error" and problems.append(f"{message} {message.location}"))
    yield page
    context.close()
    assert problems == []


@pytest.fixture
def show(page, tmp_path):
    """Opens HTML as a file, as the reader of an attached report would."""

    def show(markup):
        path = tmp_path / "report.html"
        path.write_text(markup, encoding="utf-8")
        page.goto(path.as_uri())
        return page

    return show


@pytest.fixture
def serious_violations(page):
    def check():
        violations = Axe().run(page, context=".gradwidget").response["violations"]
        serious = [each for each in violations if each["impact"] in ("serious", "critical")]
        return [(each["id"], node["html"], node["failureSummary"]) for each in serious for node in each["nodes"]]

    return check
