import re
from pathlib import Path

from rewardlab import rewards

DOCS = Path(__file__).parents[2] / "docs"


def test_every_reward_has_a_row():
    page = (DOCS / "rewards.md").read_text(encoding="utf-8")
    kinds = [kind for name in rewards.__all__ if isinstance(kind := getattr(rewards, name), type)]
    names = {kind.__name__ for kind in kinds if issubclass(kind, rewards.Reward)} - {"Reward", "RolloutReward"}
    assert names <= set(re.findall(r"^\| `(\w+)", page, re.MULTILINE))
