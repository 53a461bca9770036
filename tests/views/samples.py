"""Reports built by hand, for the shapes and sizes that a view must cope with."""

import random
from dataclasses import replace

from gradwidget.data.finding import Finding, Location, Span
from gradwidget.data.patch import Edit, Excerpt, Patch
from gradwidget.data.schema import Curve, Graph, Histogram, History, Node, Parameter, ReportData, Term, Verdict

HEALTHY = Verdict("healthy", "Gradients reach every parameter.")
CUT_LINE = Location("Cell In[2]", 9, "        h = self.body(x).detach()", "Net.forward")
HOSTILE = '<img src=x onerror="window.hacked=1"></script>"\'&amp; \\N }]; a -> b | $x^$ *é* 名'

CELL = (*["# above"] * 7, "    def forward(self, x):", CUT_LINE.source, "        return self.head(h)")
PATCH = Patch(
    (Edit("Cell In[2]", 9, (CUT_LINE.source,), ("        h = self.body(x)",)),),
    (Excerpt("Cell In[2]", 1, CELL),),
    ("Cell In[2]", "Cell In[3]"),
)


class Sketch:
    """Builds a graph and its parameters, one operation at a time."""

    def __init__(self, steps=10):
        self.nodes, self.edges, self.modules, self.parameters, self.weights = [], [], {}, [], {}
        self.steps = steps
        self.flow = "flows"
        self.random = random.Random(0)

    def op(self, op, *sources, module="", line=1, kind="op", **facts):
        pieces = module.split(".") if module else []
        for depth in range(1, len(pieces) + 1):
            self.modules.setdefault(".".join(pieces[:depth]), "Block")
        facts = {"flow": self.flow, "shape": (16, 32), "grad_norm": self.random.random(), **facts}
        self.nodes.append(Node(len(self.nodes), kind, op, module=module, location=line, **facts))
        self.edges += [(source, len(self.nodes) - 1) for source in sources]
        return len(self.nodes) - 1

    def weight(self, name, module=""):
        if name not in self.weights:
            self.weights[name] = self.op("AccumulateGrad", kind="parameter", name=name, module=module, line=None)
            parameter = Parameter(name, (32, 32), "none", "cut at line 9", None, module, "float32", "cpu", "opt")
            if self.flow == "flows":
                size = 10 ** self.random.uniform(-4, 1)
                history = tuple(size * self.random.uniform(0.5, 2) for _ in range(self.steps))
                measures = {"zero_share": 0.25, "weight_norm": 3.5, "update_ratio": 0.002, "history": history}
                parameter = replace(parameter, status="ok", reason=None, grad_norm=history[-1], **measures)
                parameter = replace(parameter, histogram=Histogram(-4, (3, 40, 500, 200)))
            self.parameters.append(replace(parameter, order=len(self.parameters)))
        return self.weights[name]

    def linear(self, module, source, line=1):
        self.modules[module] = "Linear"
        transposed = self.op("TBackward0", self.weight(f"{module}.weight", module), module=module, line=line)
        bias = self.weight(f"{module}.bias", module)
        return self.op("AddmmBackward0", bias, source, transposed, module=module, line=line, saved=("mat1 (16, 32)",))

    def input(self):
        return self.op("", kind="input", name="x", flow="unmeasured", grad_norm=None, line=None)

    def report(self, last, findings=()):
        self.op("MseLossBackward0", last, kind="loss", name="loss", shape=(), line=2)
        locations = tuple(Location("Cell In[2]", line, f"h = step_{line}(h)") for line in range(12))
        graph = Graph("loss.backward()", tuple(self.nodes), tuple(self.edges), self.modules, locations)
        steps = tuple(range(1, self.steps + 1))
        history = History(self.steps, steps, steps, tuple(1 / step for step in steps), 3 if findings else None)
        verdict = Verdict("error", findings[0].title) if findings else HEALTHY
        return ReportData(verdict, tuple(findings), tuple(self.parameters), (graph,), history)


def cut_finding(sketch, node):
    related = Span(Location("Cell In[3]", 6, "    loss.backward()"), "never gets past the cut")
    return Finding(
        "graph-detached",
        "error",
        "`detach()` cuts `net.body` off from the loss",
        CUT_LINE,
        (
            Span(CUT_LINE, "the graph ends here", ("    def forward(self, x):",), ("        return self.head(h)",)),
            related,
        ),
        symptom="Some layers never learn.",
        kind="The path back from the loss is interrupted.",
        what="The result of `net.body` was detached before it reached `loss`.",
        why="A detached tensor has the same values and no history.",
        fix="Remove `.detach()`.",
        not_a_fix="`requires_grad_()` on the result, which only starts a new graph.",
        parameters=tuple(each.name for each in sketch.parameters if each.status == "none"),
        nodes=(node,),
        patch=PATCH,
    )


def cut_net():
    sketch = Sketch()
    sketch.flow = "unreached"
    hidden = sketch.op("ReluBackward0", sketch.linear("net.body", sketch.input()), module="net")
    cut = sketch.op("detach", hidden, module="net", mark="cut", name="h", line=9, grad_norm=None)
    sketch.flow = "flows"
    note = Finding("tiny-gradients", "note", "`net.head` learns slowly", what="Its updates are small.")
    return sketch.report(sketch.linear("net.head", cut), [cut_finding(sketch, cut), note])


def two_terms():
    """`fit` is cut off from the body, which only `decay` trains."""
    report = cut_net()
    body, head = (tuple(f"net.{part}.{name}" for name in ("weight", "bias")) for part in ("body", "head"))
    return replace(
        report, terms=(Term("loss", "fit", CUT_LINE, head, body, CUT_LINE), Term("loss", "decay", None, body))
    )


def with_curves(report):
    steps = report.history.loss_steps
    curves = (
        Curve("loss", "loss", steps, report.history.losses, "net", 0.9),
        Curve("validation", "val_loss", steps[4::5], (0.5, 0.6), "net"),
        Curve("rate", "opt, group 0", steps, (0.01,) * len(steps)),
        Curve("rate", "opt, group 1", steps, tuple(0.002 * step for step in steps)),
    )
    return replace(report, curves=curves, findings=tuple(replace(each, step=3) for each in report.findings[:1]))


def stack(blocks, cut_in=None, steps=10):
    """Residual blocks of four linear layers each, with a cut inside one of them if asked."""
    sketch = Sketch(steps)
    sketch.flow = "flows" if cut_in is None else "unreached"
    hidden, findings = sketch.linear("net.embed", sketch.input()), []
    for index in range(blocks):
        block = f"net.blocks.{index}"
        if index == cut_in:
            hidden = sketch.op("detach", hidden, module=block, mark="cut", line=9)
            findings.append(cut_finding(sketch, hidden))
            sketch.flow = "flows"
        for half, line in (("attn", 3), ("mlp", 5)):
            inner = sketch.linear(f"{block}.{half}.up", hidden, line)
            inner = sketch.op("GeluBackward0", inner, module=f"{block}.{half}", line=line)
            inner = sketch.linear(f"{block}.{half}.down", inner, line)
            hidden = sketch.op("AddBackward0", hidden, inner, module=block, line=line + 1)
    return sketch.report(sketch.linear("net.head", hidden), findings)


def bare_loop(turns):
    sketch = Sketch()
    hidden = sketch.input()
    for _ in range(turns):
        hidden = sketch.op("MmBackward0", hidden, sketch.weight("w"), line=4)
        hidden = sketch.op("TanhBackward0", hidden, line=5)
    return sketch.report(hidden)


def tangle(nodes, seed=0):
    """No modules and no repeats: nothing to fold by."""
    sketch, choose = Sketch(), random.Random(seed)
    last = sketch.weight("w")
    for _ in range(nodes):
        far = choose.randrange(len(sketch.nodes))
        last = sketch.op(f"Op{choose.randrange(500)}Backward0", last, far, line=choose.randrange(12))
    return sketch.report(last)


def largest():
    """As much as the recorder hands over: 10,000 parameters and four graphs of 4,000 nodes."""
    many = stack(1250, cut_in=3, steps=64)
    graphs = (
        stack(220, cut_in=3).graphs[0],
        tangle(4000).graphs[0],
        bare_loop(2000).graphs[0],
        tangle(4000, 1).graphs[0],
    )
    return replace(many, graphs=tuple(replace(graph, omitted=500) for graph in graphs))


def hostile():
    """Markup, DOT, Markdown and TeX in every string that a user controls."""
    sketch = Sketch()
    last = sketch.op(HOSTILE, sketch.linear(HOSTILE, sketch.input()), name=HOSTILE, saved=(HOSTILE,), mark="freed")
    line = Location(HOSTILE, 3, HOSTILE, HOSTILE)
    texts = dict.fromkeys(("symptom", "kind", "what", "why", "fix"), f"{HOSTILE} `{HOSTILE}`")
    finding = Finding("graph-reused", "error", HOSTILE, line, (Span(line, HOSTILE, ("```",)),), nodes=(last,), **texts)
    patch = Patch((Edit(HOSTILE, 9, (HOSTILE,), ("```", HOSTILE)),))
    report = sketch.report(last, [replace(finding, patch=patch)])
    term = Term(HOSTILE, HOSTILE, line, cut_from=(f"{HOSTILE}.bias",), cut_at=line, backward_at=line)
    report = replace(report, terms=(term, term), curves=(Curve("loss", HOSTILE, (1, 2), (1.0, "nan"), HOSTILE),) * 2)
    graph = replace(report.graphs[0], title=HOSTILE, locations=(line,) * 12)
    return replace(
        report, graphs=(graph,), gaps=(HOSTILE,), error=HOSTILE, changes=HOSTILE, versions={"torch": HOSTILE}
    )
