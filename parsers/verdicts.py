"""The three verdicts, and how the verdicts on parts make one on the whole."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

Verdict = Literal["equal", "different", "undecided"]


@dataclass(frozen=True, slots=True)
class Comparison:
    """The verdict on an answer. It is truthy only when equal."""

    verdict: Verdict
    answer: str | None  # what the reply commits to, if anything
    reason: str

    def __bool__(self) -> bool:
        return self.verdict == "equal"


class Ruling(NamedTuple):
    verdict: Verdict
    reason: str

    def __bool__(self) -> bool:
        return self.verdict == "equal"


EQUAL = Ruling("equal", "the same value")
SAME_TEXT = Ruling("equal", "the same text")
DIFFERENT = Ruling("different", "another value")


def different(reason: str) -> Ruling:
    return Ruling("different", reason)


def undecided(reason: str) -> Ruling:
    return Ruling("undecided", reason)


def ruling_of(is_equal: bool) -> Ruling:
    return EQUAL if is_equal else DIFFERENT


def doubt(ruling: Ruling, reason: str) -> Ruling:
    """Turn a match that rests on a guess into `undecided`."""
    return undecided(reason) if ruling else ruling


def all_of(rulings: Iterable[Ruling]) -> Ruling:
    result = EQUAL
    for ruling in rulings:
        if ruling.verdict == "different":
            return ruling
        if result:
            result = ruling
    return result


def any_of(rulings: Iterable[Ruling]) -> Ruling:
    result = DIFFERENT
    for ruling in rulings:
        if ruling:
            return ruling
        if result is DIFFERENT or (ruling.verdict, result.verdict) == ("undecided", "different"):
            result = ruling
    return result
