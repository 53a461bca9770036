"""What the verdict covers, area by area."""

from collections.abc import Sequence

from gradwidget.analysis.facts import Facts
from gradwidget.data.finding import Finding
from gradwidget.data.gaps import Gaps
from gradwidget.data.schema import Area, Check, Verdict
from gradwidget.diagnose import learning
from gradwidget.diagnose.learning import scoring
from gradwidget.rules import all_rules


def checks(facts: Facts, findings: Sequence[Finding], verdict: Verdict, gaps: Gaps) -> tuple[Check, ...]:
    alarms = [each for each in findings if each.severity != "note" or each.code in ("not-learning", "overfitting")]
    failed = {all_rules()[each.code].area: each.title for each in alarms[::-1]}
    broken = {all_rules()[code].area: code for code in gaps.failed_rules}

    def check(area: Area, is_seen: object, sound: str, unseen: str) -> Check:
        if area in failed:
            return Check(area, "failed", f"{failed[area]}.")
        if gaps.hide_evidence:
            return Check(area, "not checked", "Part of the run could not be observed.")
        if area in broken:
            return Check(area, "not checked", f"The check for `{broken[area]}` failed.")
        return Check(area, "passed", sound) if is_seen else Check(area, "not checked", unseen)

    has_gradients = any(not each.failed for each in facts.trace.passes) and (facts.failure or not verdict.doubt)
    seen = learning.check(facts)
    if seen.state != "failed" and ("learning" in failed | broken or gaps.hide_evidence):
        seen = check("learning", False, "", "")
    labelled = sum(each.loss is not None for each in facts.batches.trained)
    trained = f"{labelled:,} training batches" if labelled > 1 else ""
    no_batches = "Too few batches were seen on their way from a layer to one of PyTorch's losses."
    return (
        check("gradients", has_gradients, "No fault was found in the gradients.", verdict.doubt or "Backward failed."),
        check("update", facts.timeline.updates, "No fault was found in the updates.", "No update was seen."),
        seen,
        check("data", trained, f"No fault was found in the {trained} that were looked at.", no_batches),
        check("validation", scoring(facts), scoring(facts), "No score on held-out data was seen."),
    )
