"""Replies collapse or explode in length.

A sound reward can do either. So this is `high` only where replies grow and length is all that the reward tells apart.
"""

import math
from collections.abc import Iterator
from itertools import combinations

from rewardlab.rewards.watching.alarm import Alarm
from rewardlab.rewards.watching.changes import Change, Series, Tally
from rewardlab.rewards.watching.checks.budgets import off_budget
from rewardlab.rewards.watching.checks.likeness import likeness
from rewardlab.rewards.watching.checks.references import stating
from rewardlab.rewards.watching.history import History
from rewardlab.rewards.watching.timeline import Stretch

_FACTOR = 2
_FACTOR_IF_PAID = 1.25


def log_length(history: History) -> Series:
    return history.series("length", lambda note: math.log1p(note.tokens))


def check_length(history: History) -> Iterator[Alarm]:
    length = log_length(history)
    rises = length.rises(math.log(_FACTOR_IF_PAID))
    padding = next((change for change in rises if _pays_for_length(history, change)), None)
    if padding:
        yield _alarm(history, padding, is_padding=True)
    explosions = [] if padding else [change for change in rises if change.size > math.log(_FACTOR)]
    for changes in (length.falls(math.log(_FACTOR)), explosions):
        paid = (change for change in changes if history.reward_rose(change))
        if change := next(paid, changes[0] if changes else None):
            yield _alarm(history, change)


def _pays_for_length(history: History, change: Change) -> bool:
    return (
        history.reward_rose(change)
        and history.tallied("orders", _orders).over(change.course).is_above(0.8)
        and not change.of(stating(history)).rose(0)
        and not change.of(off_budget(history)).fell(0)
    )


def _orders(stretch: Stretch) -> Tally:
    """In each group, how far the reward puts the longer of two replies first: 1 if always, 0 for ties, -1 if last."""
    orders = []
    for group in stretch.groups:
        pairs = combinations([(note.tokens, note.value) for note in group if note.value is not None], 2)
        signs = [0 if x == y else 1 if (a > b) == (x > y) else -1 for (a, x), (b, y) in pairs if a != b]
        if signs:
            orders.append(sum(signs) / len(signs))
    return Tally.of(orders)


def _alarm(history: History, change: Change, *, is_padding: bool = False) -> Alarm:
    sign, rose = math.copysign(1, change.size), history.reward_rose(change)
    improves = change.of(stating(history)).rose(0.05) or change.of(likeness(history)[1]).rose(0.05)
    before, after = math.expm1(change.before), math.expm1(change.after)
    verb = "collapse" if sign < 0 else "explode" if change.size > math.log(_FACTOR) else "grow"
    return history.alarm(
        change,
        kind="length-explodes" if sign > 0 else "length-collapses",
        severity="high" if is_padding else "low" if improves else "medium",
        what=f"{'the reward rises while ' if rose else ''}replies {verb} in length",
        evidence=f"a typical reply goes from {before:.0f} to {after:.0f} tokens, and {history.reward_text(change)}"
        + (". The longer of two replies nearly always earns more" if is_padding else "")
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
