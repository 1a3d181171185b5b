"""Find the judges inside a reward, and share their limits out. Rules alone never import the judges' package."""

from collections.abc import Iterator
from typing import Any

from rewardlab.rewards import Reward


def _judges(reward: Reward) -> Iterator[Reward]:
    if _is_judge(reward):
        yield reward
    for child in reward.children:
        yield from _judges(child)


def _is_judge(reward: Reward) -> bool:
    return any(kind.__module__.startswith("rewardlab.judges.") for kind in type(reward).__mro__)


def has_judge(reward: Reward, *, local: bool = False) -> bool:
    """`local` asks for one whose model is loaded into the process."""
    return any(not local or str(getattr(judge, "model", "")).startswith("hf:") for judge in _judges(reward))


def has_spending_cap(reward: Reward) -> bool:
    return any(getattr(judge, "max_cost", None) for judge in _judges(reward))


def share_of(setting: Any, workers: int) -> Any:
    """A copy of a reward in which every judge has one worker's share of its limits."""
    if type(setting) in (tuple, list):
        return type(setting)(share_of(inner, workers) for inner in setting)
    if type(setting) is dict:
        return {name: share_of(inner, workers) for name, inner in setting.items()}
    if not isinstance(setting, Reward) or not has_judge(setting):
        return setting
    update = {name: share_of(getattr(setting, name), workers) for name in type(setting).model_fields}
    if _is_judge(setting):
        update |= {name: update[name] / workers for name in ("requests_per_minute", "max_cost") if update.get(name)}
        if update.get("concurrency"):
            update["concurrency"] = max(update["concurrency"] // workers, 1)
    return setting.model_copy(update=update)
