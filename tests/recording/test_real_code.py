"""Each of torch's ways to train gives the same bits and no alarm, and a bug planted in it is found."""

import pytest
import torch
from sameness import checked_and_unchanged
from shell import alarms, blamed

SETUP = """\
from torch.utils.checkpoint import checkpoint
body, head = nn.Sequential(nn.Linear(4, 6), nn.BatchNorm1d(6, affine=False), nn.Tanh()), nn.Linear(6, 1)
x = torch.randn(8, 4)
parameters = lambda: [*body.parameters(), *head.parameters()]
"""
CUT = "hidden = hidden.detach()"
LOOP = """\
{prepare}
opt = torch.optim.{optimizer}
def loss_of(x):
    hidden = {hidden}
    {fault}
    return (head(hidden) - 1).abs().square().mean()
{loop}
"""
PLAIN_LOOP = "for _ in range(4):\n    opt.zero_grad()\n    loss_of(x).backward()\n    opt.step()"
DEFAULTS = {"prepare": "", "optimizer": "SGD(parameters(), lr=0.1)", "hidden": "body(x)", "loop": PLAIN_LOOP}
WAYS = {
    "compile": {"prepare": "fast = torch.compile(body, backend='aot_eager', fullgraph=True)", "hidden": "fast(x)"},
    "inductor": {"prepare": "fast = torch.compile(body, fullgraph=True)", "hidden": "fast(x)"},
    "jit.script": {"prepare": "body = torch.jit.script(body)"},
    "jit.trace": {"prepare": "body = torch.jit.trace(body, x)"},
    "vmap": {"prepare": "del body[1]", "hidden": "torch.func.vmap(body)(x)"},
    "functional_call": {"hidden": "torch.func.functional_call(body, dict(body.named_parameters()), x)"},
    "reentrant checkpoint": {"hidden": "checkpoint(body, x.clone().requires_grad_(), use_reentrant=True)"},
    "checkpoint": {"hidden": "checkpoint(body, x, use_reentrant=False)"},
    "autocast and GradScaler": {
        "prepare": "scaler = torch.amp.GradScaler('cpu', init_scale=2.0**24)",
        "loop": """\
for _ in range(20):
    opt.zero_grad()
    with torch.autocast('cpu', dtype=torch.float16):
        loss = loss_of(x)
    scaler.scale(loss).backward()
    scaler.step(opt)
    scaler.update()""",
    },
    "LBFGS": {
        "optimizer": "LBFGS(parameters(), lr=0.1, max_iter=3)",
        "loop": """\
def closure():
    opt.zero_grad()
    loss = loss_of(x)
    loss.backward()
    return loss
for _ in range(3):
    opt.step(closure)""",
    },
    "fused": {"optimizer": "AdamW(parameters(), fused=True)"},
    "foreach": {"optimizer": "Adam(parameters(), foreach=True)"},
    "sparse": {"prepare": "body, x = nn.Embedding(20, 6, sparse=True), torch.arange(8)"},
    "complex": {
        "prepare": "body, head, x = nn.Linear(4, 6, dtype=torch.cfloat), nn.Linear(6, 1, dtype=torch.cfloat), x * 1j"
    },
    "half": {"prepare": "body, head, x = nn.Linear(4, 6).half(), head.half(), x.half()"},
    "bfloat16": {"prepare": "body, head, x = nn.Linear(4, 6).bfloat16(), head.bfloat16(), x.bfloat16()"},
    "lazy": {"prepare": "body = nn.LazyLinear(6)"},
    "meta": {"prepare": "body, head, x = body.to('meta'), head.to('meta'), x.to('meta')"},
    "default device": {"prepare": "", "loop": "with torch.device('cpu'):\n    " + PLAIN_LOOP.replace("\n", "\n    ")},
    "workers": {
        "prepare": "loader = torch.utils.data.DataLoader(torch.randn(16, 4), 8, shuffle=True, num_workers=1)",
        "loop": PLAIN_LOOP.replace("for _ in range(4)", "for x in loader"),
    },
    "nested watch": {
        "prepare": "import gradwidget",
        "loop": "with gradwidget.watch():\n    " + PLAIN_LOOP.replace("\n", "\n    "),
    },
}
NEWER = {"fused": (2, 4)}
# Inductor needs a C++ compiler and half a minute.
NAMES = [pytest.param(way, marks=[pytest.mark.frameworks] * (way == "inductor")) for way in WAYS]


@pytest.fixture(autouse=True)
def _no_jit_memory():
    """TorchScript optimises a class after its first calls, so a second run would differ even without us."""
    with torch.jit.optimized_execution(False):
        yield


def cell(way, fault=""):
    if torch.__version__ < NEWER.get(way, (0,)):
        pytest.skip("this torch lacks it on the CPU")
    return supported(LOOP.format(**DEFAULTS | WAYS[way], fault=fault))


def supported(code):
    if "torch.jit" in code and not hasattr(torch.jit, "script"):
        pytest.skip("this torch has no TorchScript")
    return code


@pytest.mark.parametrize("way", NAMES)
def test_same_bits_and_no_alarm(way):
    report = checked_and_unchanged([SETUP], cell(way))
    assert report.error is None
    assert report.verdict.level == "healthy", report


@pytest.mark.parametrize("way", NAMES)
def test_planted_bug_is_found_on_its_line(way):
    report = checked_and_unchanged([SETUP], cell(way, CUT))
    if way == "compile" and torch.__version__ < (2, 7):  # there, tracing stops for good at the first compiled call
        assert [code for code, _ in blamed(report)] == ["unused-parameter"], report
    else:
        assert blamed(report) == [("graph-detached", CUT)], report


@pytest.mark.parametrize(
    ("code", "gap"),
    [
        ("torch.compile(body, backend='aot_eager')(x).sum().backward()", "torch.compile"),
        ("torch.func.grad(lambda x: head(x).sum())(torch.ones(6))", "torch.func"),
        ("torch.jit.script(body)(x).sum().backward()", "TorchScript"),
        ("import threading as t\nw = t.Thread(target=lambda: body(x).sum().backward())\nw.start()\nw.join()", "thread"),
    ],
)
def test_report_says_where_it_cannot_see(code, gap):
    report = checked_and_unchanged([SETUP], supported(code))
    assert any(gap in each for each in report.gaps), report
    assert not alarms(report)


def test_compile_gets_no_new_graphs_or_breaks():
    checked_and_unchanged(
        [SETUP, "torch._dynamo.reset()"],
        """\
graphs, opt = [], torch.optim.SGD(parameters(), lr=0.1)
def counting(graph, inputs):
    graphs.append(len(graph.graph.nodes))
    return graph

@torch.compile(backend=counting)
def step(x):
    opt.zero_grad()
    head(body(x)).square().mean().backward()
    opt.step()

for _ in range(5):
    step(x)
assert graphs
print(graphs)""",
    )


def test_bug_in_a_thread_is_found_from_the_graph(shell):
    shell.must_run(SETUP, "import threading\nopt = torch.optim.SGD(parameters(), lr=0.1)")
    report = shell.check("""\
def train():
    for _ in range(3):
        head(body(x)).square().mean().backward()
        opt.step()
worker = threading.Thread(target=train)
worker.start()
worker.join()""")
    assert blamed(report) == [("missing-zero-grad", "head(body(x)).square().mean().backward()")]


def test_interrupt_in_the_middle_of_backward():
    report = checked_and_unchanged(
        [SETUP],
        """\
def interrupt(gradient):
    raise KeyboardInterrupt
hidden = body(x)
hidden.register_hook(interrupt)
head(hidden).sum().backward()""",
    )
    assert report.verdict.text.startswith("Interrupted")
    assert not alarms(report)
