"""The second pass: scores wait on disk until every group is whole, and then give advantages."""

import marshal
import math
import pickle
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import Any

from rewardlab.rewards import advantages
from rewardlab.scoring.errors import InputError
from rewardlab.scoring.outcomes import Outcome
from rewardlab.scoring.spill import scratch_database, stored_key

METHODS = ("grpo", "dr-grpo", "rloo", "gdpo", "per-turn")
NEED_WHOLE_SCORES = ("gdpo", "per-turn")
_BUFFER = 2048


def advantage_method(name: str) -> str:
    method = name.lower().replace("_", "-").replace(".", "-")
    method = {"drgrpo": "dr-grpo", "mt-grpo": "per-turn"}.get(method, method)
    if method not in METHODS:
        raise InputError(f"--advantage {name} is not a method. The methods are {', '.join(METHODS)}")
    return method


@dataclass
class GroupTotals:
    count: int = 0
    flat: int = 0  # those whose rollouts all have the same value, and so teach nothing
    with_value: int = 0
    squared_gaps: float = 0.0  # the sum over groups of (the group's total gap from the mean) squared


class Ledger:
    def __init__(self, method: str | None) -> None:
        self._method = method
        self._database = scratch_database()
        self._database.executescript(
            "CREATE TABLE scores (key BLOB, row INTEGER, value REAL, whole BLOB);"
            "CREATE TABLE advantages (row INTEGER, position INTEGER, advantage)"
        )
        self._waiting: list[tuple[bytes, int, float | None, bytes | None]] = []
        self._rows = 0
        self._scale = 1.0

    def add(self, group: str, outcomes: Sequence[Outcome]) -> None:
        """Take in one row."""
        key = stored_key(group)
        for outcome in outcomes:
            self._waiting.append((key, self._rows, outcome.value, outcome.whole))
        self._rows += 1
        if len(self._waiting) >= _BUFFER:
            self._flush()

    def settle(self, mean: float) -> GroupTotals:
        """Go through the groups, once every row is in."""
        self._flush()
        totals = GroupTotals()
        self._database.executemany("INSERT INTO advantages VALUES (?, ?, ?)", self._by_group(totals, mean))
        if self._method == "gdpo":  # whitened over the whole run, as `advantages.gdpo` is over its batch
            (squares,) = self._database.execute("SELECT TOTAL(advantage * advantage) FROM advantages").fetchone()
            (scored,) = self._database.execute("SELECT COUNT(value) FROM scores").fetchone()
            self._scale = math.sqrt(squares / max(scored - 1, 1)) + advantages.EPSILON
        return totals

    def advantages(self) -> Iterator[list[Any]]:
        """For each row in order, its rollouts' advantages."""
        stored = self._database.execute("SELECT row, advantage FROM advantages ORDER BY position")
        for _, members in groupby(stored, itemgetter(0)):
            yield [marshal.loads(one) if type(one) is bytes else one / self._scale for _, one in members]

    def close(self) -> None:
        self._database.close()

    def _flush(self) -> None:
        self._database.executemany("INSERT INTO scores VALUES (?, ?, ?, ?)", self._waiting)
        self._waiting.clear()

    def _by_group(self, totals: GroupTotals, mean: float) -> Iterator[tuple[int, int, float | bytes]]:
        stored = self._database.execute("SELECT key, row, rowid, value, whole FROM scores ORDER BY key, rowid")
        for _, members in groupby(stored, itemgetter(0)):
            _, rows, positions, values, wholes = zip(*members, strict=True)
            known = [value for value in values if value is not None]
            gap = sum(known) - mean * len(known)
            is_flat = not known or min(known) == max(known)
            totals.count += 1
            totals.flat += is_flat
            totals.with_value += bool(known)
            totals.squared_gaps += gap * gap
            if self._method is not None:
                yield from zip(rows, positions, self._of_group(values, wholes, is_flat), strict=True)

    def _of_group(self, values: Sequence[float | None], wholes: Sequence[bytes], is_flat: bool) -> Sequence[Any]:
        if self._method == "per-turn":
            return [marshal.dumps(turns) for turns in advantages.per_turn(list(map(pickle.loads, wholes)))]
        if self._method == "gdpo":
            return advantages.gdpo_unwhitened(list(map(pickle.loads, wholes)))
        if is_flat:
            return [0.0] * len(values)
        return {"grpo": advantages.grpo, "dr-grpo": advantages.dr_grpo, "rloo": advantages.rloo}[str(self._method)](
            values
        )
