from gradwidget.rules import all_rules
from gradwidget.rules._base import Diagnoses, Diagnosis, Facts, Rule, Spot, Stage, errors, raised_at

_PLAIN = (errors.HALF_WEIGHTS, errors.RNN_IN_EVAL_MODE)  # each has one cause and one cure


def check(facts: Facts) -> Diagnoses:
    """The last resort: any other rule that explains the exception takes its place."""
    if facts.error is None or not errors.is_autograd(facts.error):
        return
    if facts.error in _PLAIN:
        cause, _, fix = facts.error.meaning.partition("; ")
        yield Diagnosis(
            title=cause,
            details="PyTorch's message names the cause, though not the line that set it up.",
            fix=f"{fix[0].upper()}{fix[1:]}.",
            related=[raised_at(facts)],
            severity="error",
        )
        return
    causes = [
        f"{rule.summary.rstrip('.')} (`{rule.code}`)." for rule in all_rules().values() if facts.error in rule.messages
    ]
    backward, subject = facts.failed_pass, facts.trace.subject
    rerun = f"Run it again with the forward pass in view: in the same thread and the same {subject} as backward."
    if facts.trace.watched and backward and not backward.traced and backward.iteration > 1:
        rerun = f"Step {facts.step(backward):,} was not traced. Run it again with {facts.words.trace_all}."
    yield Diagnosis(
        title=facts.error.meaning,
        details=f"The cause was out of view. The usual ones are these. {' '.join(causes)}",
        fix=rerun,
        related=[raised_at(facts)],
        severity="error",
        spot=Spot(backward),
    )


RULE = Rule(
    code="autograd-error",
    group="autograd_api",
    stage=Stage.UNEXPLAINED,
    check=check,
    summary="Autograd raised an error whose cause lies where gradwidget could not see.",
    why="PyTorch reports a problem where it notices it, usually in `backward()`. The mistake is nearly always earlier, "
    "in the forward pass, and finding it takes a record of that pass.",
    rule_of_thumb="Let gradwidget watch the forward pass as well as the backward.",
    messages=_PLAIN,
    example="""
      - from concurrent.futures import ThreadPoolExecutor
      -
        net = nn.Linear(3, 1)
      - with ThreadPoolExecutor() as pool:  # operations in other threads are not traced
      -     loss = pool.submit(lambda: net(torch.ones(3)).sum().detach()).result()
      + loss = net(torch.ones(3)).sum()
        loss.backward()
    """,
)
