"""A score: a reward's value for one rollout, and how it came about."""

import math
from collections.abc import Iterable
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, model_validator

Status = Literal["scored", "undecided", "skipped", "failed"]

PASS_MARK = 0.5  # where a value must be read as yes or no, this much or more is yes


class Usage(BaseModel):
    """What a score took of a model. `cost` is in US dollars, and None when a price is unknown."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    calls: int = 0  # requests that a model answered
    cached: int = 0  # requests answered from the cache, or by an identical one in flight
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = 0.0
    seconds: float = 0.0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            calls=self.calls + other.calls,
            cached=self.cached + other.cached,
            input_tokens=self.input_tokens + other.input_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
            cost=None if self.cost is None or other.cost is None else self.cost + other.cost,
            seconds=self.seconds + other.seconds,
        )


class Score(BaseModel):
    """`value` is the total, turns included. None keeps a rollout out of its group's baseline."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    value: FiniteFloat | None
    status: Status = "scored"
    reason: str = ""
    answer: str | None = None
    weight: FiniteFloat = 1.0  # what the parent multiplies `value` by
    parts: dict[str, "Score"] = Field(default_factory=dict)
    turns: tuple["Score", ...] = ()  # one for each turn; `skipped` where the reward has nothing to say
    usage: Usage | None = None  # parts and turns included

    @model_validator(mode="after")
    def _value_fits_status(self) -> Self:
        if self.value is None and self.status in ("scored", "undecided"):
            raise ValueError("a score with no value needs status='skipped' or status='failed'")
        if self.value is not None and self.status == "skipped":
            raise ValueError("a skipped score has no value: pass value=None")
        return self

    @property
    def outcome(self) -> float | None:
        """The share of `value` that belongs to no one turn."""
        if self.value is None or not self.turns:
            return self.value
        # Rounded, so that the subtraction's noise does not tell equal outcomes apart.
        return round(self.value - weighted_sum(self.turns), 12) + 0.0


UNSCORED_TURN = Score.model_construct(value=None, status="skipped")


def weighted_sum(scores: Iterable[Score]) -> float:
    return math.fsum(score.weight * score.value for score in scores if score.value is not None)


def total_usage(scores: Iterable[Score]) -> Usage | None:
    used = [score.usage for score in scores if score.usage is not None]
    return sum(used[1:], used[0]) if used else None


def sum_status(scores: Iterable[Score]) -> tuple[Status, bool]:
    """The status of a sum of these scores, and whether it has a value. The worst status of a paid term wins."""
    paid = [score for score in scores if score.weight]
    statuses = {score.status for score in paid}
    if "failed" in statuses:
        return "failed", all(score.value is not None for score in paid if score.status == "failed")
    if statuses == {"skipped"}:
        return "skipped", False
    return ("undecided" if "undecided" in statuses else "scored"), True


def score_of_turns(turns: Iterable[Score], *, outcome: float = 0.0, reason: str = "") -> Score:
    """Total one score for each turn.

    With no scored turn the total is `outcome`, not a skip: the policy must not be able to opt out of the baseline.
    """
    turns = tuple(turns)
    status, has_value = sum_status(turn for turn in turns if turn.status != "skipped")
    if status == "failed":
        reason = next(f"turn {n}: {turn.reason}" for n, turn in enumerate(turns, 1) if turn.status == "failed")
    value = outcome + weighted_sum(turns) if has_value else None
    return Score(value=value, status=status, reason=reason, turns=turns, usage=total_usage(turns))
