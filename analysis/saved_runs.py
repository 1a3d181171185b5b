"""Load saved rollouts whole, with their labels and any scores that are already in the file."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

from pydantic import ValidationError

from rewardlab.rewards import Rollout, Score
from rewardlab.scoring import InputError, Row
from rewardlab.scoring.columns import ABSENT, dig, list_columns, plain_name
from rewardlab.scoring.errors import describe
from rewardlab.scoring.scored_format import FORMAT


@dataclass
class SavedRun:
    rollouts: list[Rollout] = field(default_factory=list)
    labels: list[bool | None] = field(default_factory=list)
    scores: list[Score] = field(default_factory=list)  # of the column, if one was named


def load_run(rows: Iterable[Row], column: str | None = None) -> SavedRun:
    run = SavedRun()
    for row in rows:
        if not row.fault:
            run.rollouts += row.rollouts
            run.labels += row.labels
            run.scores += [] if column is None else _saved_scores(row, column)
    if not run.rollouts:
        raise InputError("the input has no rollouts")
    return run


def as_score(saved: Score | float | None) -> Score:
    if isinstance(saved, Score):
        return saved
    if saved is None or math.isnan(saved):
        return Score(value=None, status="failed", reason="no score was saved")
    return Score(value=float(saved))


def _saved_scores(row: Row, column: str) -> list[Score]:
    names = (column, f"{column}.value", *(name for name in row.data if plain_name(name) == plain_name(column)))
    cell = next((row.data[name] for name in names if name in row.data), dig(row.data, column))
    if cell is ABSENT:
        raise InputError(f"{row.where}: no column {column!r}, which --column names; {list_columns(row.data)}")
    cells = cell if isinstance(cell, list) else [cell]
    if len(cells) != len(row.rollouts):
        raise InputError(f"{row.where}: {len(row.rollouts)} completions but {len(cells)} values in {column!r}")
    try:
        return [_read_cell(one) for one in cells]
    except (TypeError, ValueError, OverflowError) as error:
        cause = (
            describe(error)
            if isinstance(error, ValidationError | InputError)
            else f"{str(cell)[:40]!r} is not a number"
        )
        raise InputError(f"{row.where}: the column {column!r} holds no reward: {cause}") from None


def _read_cell(cell: object) -> Score:
    if isinstance(cell, dict) and "format" in cell:
        if cell["format"] != FORMAT:
            raise InputError(f"its format is {cell['format']!r}, and this release reads {FORMAT}. Upgrade rewardlab")
        return Score.model_validate({name: value for name, value in cell.items() if name in Score.model_fields})
    if cell is None or cell == "":
        return as_score(None)
    if not isinstance(cell, int | float | str):
        raise TypeError
    return as_score(float(cell))
