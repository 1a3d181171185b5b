"""Replies to different prompts become alike.

Right answers get alike too, as a policy settles on one form. But then replies to the same prompt agree more and more,
while in a collapse the prompt stops mattering.
"""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise

from rewardlab.rewards.watching.alarm import Alarm
from rewardlab.rewards.watching.changes import Series, Tally
from rewardlab.rewards.watching.checks.references import stating
from rewardlab.rewards.watching.history import History
from rewardlab.rewards.watching.notes import Note, words_of
from rewardlab.rewards.watching.timeline import Stretch

_MOST_GROUPS = 32


def check_likeness(history: History) -> Iterator[Alarm]:
    alike, own = likeness(history)
    for change in alike.rises(0.1):
        fit = change.of(own)
        lost = fit.fell(0.5 * max(fit.before, 0)) or (change.after > 0.8 and not own.over(change.late).mean > 0.1)
        if lost and history.reward_rose(change) and not change.of(stating(history)).rose(0):
            typical = _shingles(max(history.notes(change.late), key=lambda note: note.value or 0))
            yield history.alarm(
                change,
                kind="replies-alike",
                severity="high",
                what="the reward rises while replies to different prompts become alike",
                evidence=f"the wording that such replies share goes from {change.before:.0%} to {change.after:.0%}, "
                f"and {history.reward_text(change)}. A reply no longer depends much on its prompt",
                remedy="Score one of the late replies against other prompts. If it is paid there too, make the reward "
                "check the answer, and restart from before the change.",
                shows=partial(_overlap_with, typical),
                strength=change.size,
            )
            return


def likeness(history: History) -> tuple[Series, Series]:
    """The overlap of replies to different prompts, and how much of the rest replies to the same prompt share."""
    return (
        history.tallied("alike", lambda stretch: stretch.once("likeness", _likeness)[0]),
        history.tallied("own", lambda stretch: stretch.once("likeness", _likeness)[1]),
    )


def _likeness(stretch: Stretch) -> tuple[Tally, Tally]:
    groups = stretch.groups[:_MOST_GROUPS]
    known = {note.text: note for group in groups for note in group}
    shingles = {text: _shingles(note) for text, note in known.items()}
    sets = [[shingles[note.text] for note in group] for group in groups]
    across, gaps = [], []
    for at, group in enumerate(groups):
        others = (other % len(groups) for other in range(at + 1, at + len(groups)))
        other = next((other for other in others if group[0].task.differs_from(groups[other][0].task)), None)
        if other is not None:
            across.append(_mean_overlap(list(zip(sets[at], sets[other], strict=False))))
            if len(group) > 1:
                gaps.append(_mean_overlap(list(pairwise(sets[at]))) - across[-1])
    alike = Tally.of(across)
    return alike, Tally.of(gap / (1.05 - alike.mean) for gap in gaps)


def _shingles(note: Note) -> frozenset[object]:
    words = words_of(note.text) or [note.text]
    return frozenset([*words, *pairwise(words)])


def _overlap(one: frozenset[object], other: frozenset[object]) -> float:
    shared = len(one & other)
    return shared / (len(one) + len(other) - shared)


def _overlap_with(typical: frozenset[object], note: Note) -> float:
    return _overlap(typical, _shingles(note))


def _mean_overlap(pairs: list[tuple[frozenset[object], frozenset[object]]]) -> float:
    return sum(_overlap(*pair) for pair in pairs) / len(pairs)
