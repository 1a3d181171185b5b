import re
from pathlib import Path

import pytest

from rewardlab import rewards

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize("page", ["rewards.md", "advantages.md"])
def test_snippets_run_as_written(page):
    snippets = re.findall(r"```python\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)
    assert snippets
    for snippet in snippets:
        exec(snippet, {"__name__": "snippet"})


def test_every_reward_has_a_row():
    page = (DOCS / "rewards.md").read_text(encoding="utf-8")
    kinds = [kind for name in rewards.__all__ if isinstance(kind := getattr(rewards, name), type)]
    names = {kind.__name__ for kind in kinds if issubclass(kind, rewards.Reward)} - {"Reward", "RolloutReward"}
    assert names <= set(re.findall(r"^\| `(\w+)", page, re.MULTILINE))
