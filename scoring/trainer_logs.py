"""What the rows that trainers and evaluators save mean, beyond the names of their columns."""

from typing import Any

from rewardlab.scoring.records import Source


def trainer_fields(row: dict[str, Any], fields: dict[str, Any], source: Source) -> dict[str, Any]:
    """The fields to put in place of those found by name."""
    return {}
