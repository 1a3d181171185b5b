"""The size of a difference in reward that matters."""

from collections.abc import Sequence

import numpy as np

from rewardlab.rewards import Reward, Rubric
from rewardlab.rewards.rollout import group_positions


def reward_scale(
    values: Sequence[float], labels: Sequence[bool | None], groups: Sequence[str], reward: Reward | None
) -> float:
    """What being right earns; else the reward's declared range; else a wide group's spread; else the range seen."""
    right, wrong = ([v for v, label in zip(values, labels, strict=True) if label is kind] for kind in (True, False))
    spread = max(values, default=0.0) - min(values, default=0.0)
    if right and wrong and (gap := sum(right) / len(right) - sum(wrong) / len(wrong)) > spread / 4:
        return gap
    if declared := _declared_range(reward):
        return declared
    spreads = [max(each) - min(each) for group in group_positions(groups) if (each := [values[at] for at in group])]
    return float(np.quantile([each for each in spreads if each] or [spread or 1.0], 0.75))


def _declared_range(reward: Reward | None) -> float:
    if isinstance(reward, Rubric):
        part, weight = max(reward.parts.values(), key=lambda pair: abs(pair[1]))
        return abs(weight) * _declared_range(part)
    return 0.0 if reward is None or reward.floor is None or reward.ceiling is None else reward.ceiling - reward.floor
