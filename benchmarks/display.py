"""How large a report's HTML is, how long it takes to build, and how fast it answers a click.

docs/report.md has the method and the latest figures.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import gradwidget

REPEATS = 5
# Runs an action in the page, and gives the milliseconds until the frame that shows it has been painted.
TIMED = """async (element, text) => {
    const start = performance.now();
    if (text != null) element.value = text;
    element.dispatchEvent(new Event(text == null ? "click" : "input", { bubbles: true }));
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    return performance.now() - start;
}"""


def build_twice(saved: str) -> None:
    """In a fresh process, so that the first build pays for every import, as the first report in a kernel does."""
    report = gradwidget.load(saved)
    for _ in range(2):
        start = time.perf_counter()
        output = report._repr_html_()
        print(time.perf_counter() - start)
    print(len(output.encode()))


def measure_build(name: str, report: "gradwidget.Report", folder: Path) -> None:
    saved = folder / "report.json"
    report.save(saved)
    command = [sys.executable, __file__, str(saved)]
    runs = [map(float, subprocess.check_output(command).split()) for _ in range(REPEATS)]
    first, later, size = map(statistics.median, zip(*runs, strict=True))
    nodes = sum(len(graph.nodes) for graph in report.graphs)
    print(f"| {name} | {len(report.parameters):,} | {nodes:,} | {size / 1000:.0f} kB | {first:.2f} s | {later:.2f} s |")


def measure_clicks(report: "gradwidget.Report", folder: Path) -> None:
    from views import jupyter

    if jupyter.find_browser() is None:
        print(f"\nClicks were not measured: {jupyter.NO_BROWSER}")
        return
    report.save(folder / "report.html")
    times: dict[str, list[float]] = {}
    with jupyter.launch() as browser:
        page = browser.new_page()

        def timed(action: str, target, text: str | None = None) -> None:
            times.setdefault(action, []).append(target.first.evaluate(TIMED, text))

        for _ in range(REPEATS):
            page.goto((folder / "report.html").as_uri())
            page.get_by_role("tab", name="Findings").click()
            timed("open the Parameters tab", page.get_by_role("tab", name="Parameters"))
            timed("open a module in the table", page.locator('.branch [aria-expanded="false"]'))
            timed("filter", page.get_by_label("Filter by name"), "weight")
            timed("clear the filter", page.get_by_label("Filter by name"), "")
            timed("sort by gradient norm", page.locator("thead").get_by_text("Gradient norm"))
            timed("sort by name", page.locator("thead").get_by_text("Name"))
            timed("open the Graph tab", page.get_by_role("tab", name="Graph"))
            timed("open a module in the graph", page.locator(".box.repeat, .box.module"))
            timed("search the graph", page.get_by_label("Search the graph"), "down")
            timed("open the Gradient flow tab", page.get_by_role("tab", name="Gradient flow"))
    print(f"\n| Action, at {len(report.parameters):,} parameters | Median | Slowest |\n| --- | --- | --- |")
    for action, each in times.items():
        print(f"| {action} | {statistics.median(each):.0f} ms | {max(each):.0f} ms |")


def main() -> None:
    from views import samples, training

    wide = training.many_parameters(2000)
    reports = {
        "two-layer net, broken": training.two_layer_net(broken=True),
        "RNN unrolled 1,000 times": training.unrolled_rnn(length=1000),
        "12-layer transformer": training.transformer(steps=64),
        "500 residual blocks": wide,
        "2,500 residual blocks": training.many_parameters(10_000),
        "worst case, built by hand": gradwidget.Report(**vars(samples.largest())),
    }
    with tempfile.TemporaryDirectory() as folder:
        print("| Report | Parameters | Nodes | Size | First build | Later builds |\n" + "| --- " * 6 + "|")
        for name, report in reports.items():
            measure_build(name, report, Path(folder))
        measure_clicks(wide, Path(folder))


if __name__ == "__main__":
    build_twice(sys.argv[1]) if sys.argv[1:] else main()
