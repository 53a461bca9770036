import os

import pytest
from axe_playwright_python.sync_playwright import Axe
from views import jupyter


@pytest.fixture(scope="module")
def engine():
    return "chromium"


# Not for the whole session: Playwright's event loop would get in the way of tests that run their own.
@pytest.fixture(scope="module")
def browser(engine):
    """One profile for all of a module's pages, so that they share its cache."""
    if jupyter.find_browser(engine) is None:
        (pytest.fail if os.environ.get("CI", "").lower() == "true" else pytest.skip)(jupyter.NO_BROWSER)
    permissions = ["clipboard-read", "clipboard-write"] if engine == "chromium" else []
    with jupyter.launch(engine) as browser:
        yield browser.new_context(viewport={"width": 1280, "height": 800}, permissions=permissions)


@pytest.fixture(scope="module")
def module_page(browser):
    page = browser.new_page()
    problems = page.problems = []
    page.expected_requests = set()

    def note(request):
        is_outside = request.url.startswith("http") and not request.url.startswith("http://127.0.0.1:")
        if is_outside and request.url not in page.expected_requests:
            problems.append(f"requested {request.url}")

    page.on("request", note)
    page.on("pageerror", lambda error: problems.append(error.stack))
    page.on("console", lambda message: message.type == "error" and problems.append(f"{message} {message.location}"))
    return page


@pytest.fixture
def page(module_page):
    """A page that fails its test on any console error, and on any request that would leave loopback."""
    module_page.problems.clear()
    module_page.set_viewport_size({"width": 1280, "height": 800})
    yield module_page
    assert module_page.problems == []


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
