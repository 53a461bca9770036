from gradwidget.rules._base import Diagnoses, Diagnosis, Facts, Rule, Stage
from gradwidget.rules._learning import built_at


def check(facts: Facts) -> Diagnoses:
    modules, called = facts.trace.modules, {key for op in facts.timeline.ops for key, _ in op.place.calls}
    outdated = sorted(key for key in called if modules[key].is_outdated)
    # Beside a model of the new class, the old one is there to be compared.
    renewed = {modules[key].kind for key in called if not modules[key].is_outdated}
    for key in [key for key in outdated if modules[key].kind not in renewed][:1]:
        root, kind = facts.names.lineage(key)[-1], modules[key].kind
        name, built = facts.names.module(root), built_at(facts, root)
        cell = facts.code.location(built).file if built else "the cell that builds it"
        yield Diagnosis(
            title=f"`{facts.names.module(key)}` was built from an older definition of `{kind}`",
            details=f"The class `{kind}` has been edited since. An object keeps the class that it was built from.",
            fix=f"Run {cell} again to build `{name}` anew, and then any cell that builds its optimizer.",
            site=built,
            label=f"ran before `{kind}` was edited",
            severity="note",
            symptom="A change to the class has no effect.",
        )


RULE = Rule(
    code="outdated-class",
    group="training",
    stage=Stage.SETUP,
    check=check,
    summary="A class was edited, and the model that runs was built before that.",
    why="Running a `class` statement again makes a new class under the same name. Objects that exist already keep the "
    "old class, with its old `forward`.",
    rule_of_thumb="After you edit a class, build the model and its optimizer again.",
    causes=["not-in-optimizer", "unused-parameter"],
    example="""
        class Net(nn.Linear):
            def forward(self, x):
                return super().forward(x).detach()
        net = Net(3, 1)
        class Net(nn.Linear):
            def forward(self, x):
                return super().forward(x)
      + net = Net(3, 1)
        net(torch.randn(4, 3)).sum().backward()
    """,
)
