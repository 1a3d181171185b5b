"""Scoring at scale: file formats, processes, Ray and the server."""

from typing import TYPE_CHECKING

from rewardlab.scoring.errors import InputError, ScoringError
from rewardlab.scoring.job import score_files
from rewardlab.scoring.parallel import score_rollouts
from rewardlab.scoring.rows import Row, read_rollouts, read_rows
from rewardlab.scoring.specs import load_reward

if TYPE_CHECKING:
    from rewardlab.scoring.server import RemoteReward
else:

    def __getattr__(name):
        if name != "RemoteReward":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from rewardlab.scoring.server import RemoteReward

        return RemoteReward


__all__ = [
    "InputError",
    "RemoteReward",
    "Row",
    "ScoringError",
    "load_reward",
    "read_rollouts",
    "read_rows",
    "score_files",
    "score_rollouts",
]
