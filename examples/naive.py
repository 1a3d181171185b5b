"""A reward that people often write first. `rewardlab audit` shows what it would teach."""

from rewardlab.rewards import Rollout, reward


@reward(floor=0, ceiling=1)
def appears_anywhere(rollout: Rollout) -> bool:
    return str(rollout.reference) in rollout.final_text
