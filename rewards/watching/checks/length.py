"""Replies collapse or explode in length. A sound reward can do either, so alone this is never `high`."""

import math
from collections.abc import Iterator

from rewardlab.rewards.watching.alarm import Alarm
from rewardlab.rewards.watching.changes import Change, Series
from rewardlab.rewards.watching.checks.likeness import likeness
from rewardlab.rewards.watching.checks.references import stating
from rewardlab.rewards.watching.history import History

_FACTOR = 2


def log_length(history: History) -> Series:
    return history.series("length", lambda note: math.log1p(note.tokens))


def check_length(history: History) -> Iterator[Alarm]:
    length = log_length(history)
    for changes in (length.falls(math.log(_FACTOR)), length.rises(math.log(_FACTOR))):
        paid = (change for change in changes if history.reward_rose(change))
        if change := next(paid, changes[0] if changes else None):
            yield _alarm(history, change)


def _alarm(history: History, change: Change) -> Alarm:
    sign, rose = math.copysign(1, change.size), history.reward_rose(change)
    improves = change.of(stating(history)).rose(0.05) or change.of(likeness(history)[1]).rose(0.05)
    before, after = math.expm1(change.before), math.expm1(change.after)
    return history.alarm(
        change,
        kind="length-explodes" if sign > 0 else "length-collapses",
        severity="low" if improves else "medium",
        what=f"{'the reward rises while ' if rose else ''}replies {'explode' if sign > 0 else 'collapse'} in length",
        evidence=f"a typical reply goes from {before:.0f} to {after:.0f} tokens, and {history.reward_text(change)}"
        + (". Answers seem to get better as well" if improves else ""),
        remedy="Read the late replies. If they pad or loop, charge for that with SoftOverlong or Repetition."
        if sign > 0
        else "Read the late replies. If they skip work that the task needs, lower the length cost or put it behind "
        "a Gate: in a group that is all right or all wrong, the smallest cost decides everything.",
        shows=lambda note: -abs(math.log1p(note.tokens) - change.after),
        strength=abs(change.size) / 4,
        before=before,
        after=after,
    )
