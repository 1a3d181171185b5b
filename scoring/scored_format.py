"""The scored format: an input row, byte for byte, plus the one key `rewardlab`."""

import json
from collections.abc import Sequence
from typing import Any

from rewardlab.rewards import Score
from rewardlab.scoring.errors import InputError
from rewardlab.scoring.records import Record, members

KEY = "rewardlab"
FORMAT = 1
MARK_COLUMN = f"{KEY}.format"
SCORE_COLUMNS = ("format", "advantage", *Score.model_fields)

_ADDED = f'"{KEY}": '.encode()
# Inside a JSON string these quotes would be escaped, so no text can imitate it.
_OPENING = f'{{"format": {FORMAT}, "advantage": '.encode()
_UNFILLED = _OPENING + b"null"
_encode = json.JSONEncoder(default=vars, check_circular=False).encode


def row_before_scores(record: Record, data: dict[str, Any]) -> bytes:
    """A row's line up to where its scores go. Those of an earlier run are dropped; a key of the user's is refused."""
    line = record.line
    if KEY in data or MARK_COLUMN in data:
        old = data.get(KEY, [])
        if not all(isinstance(one, dict) and "format" in one for one in (old if type(old) is list else [old])):
            raise InputError(f"{record.where}: the column {KEY!r} holds no scores, and would be overwritten. Rename it")
        kept = (f"{key}: {text}" for name, _, key, text in members(line.decode()) if name.partition(".")[0] != KEY)
        line = ("{" + ", ".join(kept) + "}").encode()
    return line[:-1] + b", " + _ADDED


def spell_scores(scores: Sequence[Score], *, is_list: bool) -> bytes:
    """The rest of the line, with no advantages yet."""
    spelled = [_UNFILLED + b", " + _encode(vars(score))[1:].encode() for score in scores]
    return (b"[" + b", ".join(spelled) + b"]" if is_list else spelled[0]) + b"}\n"


def read_scores(spelled: bytes) -> list[Score]:
    """Undo `spell_scores`."""
    stored = json.loads(spelled.rstrip()[:-1])
    return [
        Score.model_validate({name: value for name, value in one.items() if name not in ("format", "advantage")})
        for one in (stored if isinstance(stored, list) else [stored])
    ]


def fill_advantages(line: bytes, advantages: Sequence[float | list[float]]) -> bytes:
    head, *tails = line.rsplit(_UNFILLED, len(advantages))
    pieces = [head]
    for advantage, tail in zip(advantages, tails, strict=True):
        pieces += _OPENING, repr(advantage).encode(), tail
    return b"".join(pieces)


def split_line(line: bytes) -> tuple[bytes, Any]:
    """A scored line's own row, and what stands under our key."""
    ends = (line.rfind(b", " + _ADDED + bracket + _OPENING) for bracket in (b"", b"["))
    end = max(ends)
    return line[:end] + b"}", json.loads(line[end + 2 + len(_ADDED) :].rstrip()[:-1])
