"""What a `Watch` saw over the steps, as findings."""

from dataclasses import asdict

from rewardlab.analysis.auditing.findings import Example, Finding, Section
from rewardlab.rewards.watching import Alarm, Quote, Watch


def audit_watch(watch: Watch, domain: str | None = None) -> Section:
    """The findings that need no labels: all of them, or with `domain`, that one's."""
    if not watch.has_steps:  # the order of a file's rows says nothing of time
        line = "With no `step` column, nothing that changes over a run was checked."
        return Section({"alarms": []}, not_checked=[line])
    alarms = [alarm for alarm in watch.alarms() if domain is None or alarm.domain == domain]
    return Section({"alarms": [asdict(alarm) for alarm in alarms]}, [finding_of(alarm) for alarm in alarms])


def finding_of(alarm: Alarm) -> Finding:
    examples = [
        *(_example("before", quote) for quote in alarm.before[:1]),
        *(_example("after", q) for q in alarm.after),
    ]
    return Finding(alarm.kind, alarm.severity, alarm.title, alarm.evidence, alarm.remedy, alarm.strength, examples)


def _example(when: str, quote: Quote) -> Example:
    paid = "no reward" if quote.value is None else f"reward {quote.value:.3g}"
    return Example(quote.group, f"{when}, at step {quote.step}, {paid}", quote.text, quote.question)
