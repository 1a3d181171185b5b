"""What extraction finds: an answer, or why there is none."""

from typing import NamedTuple


class Found(NamedTuple):
    """`phrase` keeps the words around an answer, for a reference that is words itself."""

    answer: str | None
    reason: str = ""
    phrase: str | None = None


class Stated(NamedTuple):
    """An answer that the reply marks as one. What follows `start` may correct it, and at `end` it is complete."""

    found: Found
    start: int
    end: int


NO_ANSWER = Found(None, "no answer")
HEDGE = Found(None, "a hedge, not an answer")
DENIAL = Found(None, "the answer is denied")
RETRACTION = Found(None, "the answer is taken back")
OPERAND = Found(None, "a number that is only part of the answer")
CUT_OFF = Found(None, "the reply breaks off before its answer")
