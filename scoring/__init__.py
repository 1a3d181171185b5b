"""Scoring at scale: file formats, processes, Ray and the server."""

from rewardlab.scoring.errors import InputError, ScoringError
from rewardlab.scoring.job import score_files
from rewardlab.scoring.parallel import score_rollouts
from rewardlab.scoring.rows import Row, read_rollouts, read_rows
from rewardlab.scoring.specs import load_reward

__all__ = [
    "InputError",
    "Row",
    "ScoringError",
    "load_reward",
    "read_rollouts",
    "read_rows",
    "score_files",
    "score_rollouts",
]
