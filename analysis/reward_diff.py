"""Where two rewards would teach different things on the same rollouts."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rewardlab.analysis.auditing.scored import Codes, Scored, ending
from rewardlab.analysis.intervals import clustered_correlation
from rewardlab.rewards import Rollout, Score

FORMAT = 1


def diff_scores(
    rollouts: Sequence[Rollout],
    first: Sequence[Score],
    second: Sequence[Score],
    labels: Sequence[bool | None],
    *,
    examples: int = 5,
) -> dict[str, Any]:
    """What `rewardlab diff --json` prints. `first` is from `--reward`, and `second` from `--against`."""
    one, other = Scored(rollouts, first, labels), Scored(rollouts, second, labels)
    signs = [np.sign(np.round(side.advantage, 9)) for side in (one, other)]
    flipped, changed = signs[0] * signs[1] < 0, signs[0] != signs[1]
    differs = ~np.isclose(one.value, other.value, rtol=1e-9, atol=0, equal_nan=True)
    orders = {int(group): _order(one, other, one.members[group]) for group in np.unique(one.group[differs])}
    estimate = clustered_correlation(one.advantage, other.advantage, one.group)
    wanted = np.where(np.isnan(one.label), 0, 2 * one.label - 1)
    better = np.sign((signs[0] - signs[1]) * wanted)
    gaps = np.abs(one.advantage - other.advantage)
    ranked = np.lexsort((~differs, -gaps, ~flipped))
    return {
        "format": FORMAT,
        "rollouts": len(rollouts),
        "groups": len(one.sizes),
        "comparable_groups": int((np.maximum(one.sizes, other.sizes) > 1).sum()),
        "values_differ": int(differs.sum()),
        "sign_flips": int(flipped.sum()),
        "sign_changes": int(changed.sum()),
        "reordered_groups": [one.keys[one.members[g][0]] for g, order in orders.items() if order],
        "reversed_groups": [one.keys[one.members[g][0]] for g, order in orders.items() if order == "reversed"],
        "advantage_correlation": None if estimate is None else estimate[0],
        "labels_favour": None
        if np.isnan(one.label).all()
        else {"reward": int((better > 0).sum()), "against": int((better < 0).sum())},
        "examples": [
            {
                "id": rollouts[at].id,
                "group": one.keys[at],
                "question": rollouts[at].question[:200],
                "label": labels[at],
                "text": ending(rollouts[at]),
                **{name: _side(side, at) for name, side in (("reward", one), ("against", other))},
            }
            for at in ranked[(differs | changed)[ranked]][:examples].tolist()
        ],
    }


def _order(one: Scored, other: Scored, members: Codes) -> str:
    """ "reversed" if some pair swaps places, "ties" if only ties are made or broken, and empty if the order stands."""
    members = members[one.has_value[members] & other.has_value[members]]
    first, second = np.round(one.value[members], 12), np.round(other.value[members], 12)
    order = np.lexsort((second, first))
    steps = np.diff(first[order]), np.diff(second[order])
    return "reversed" if (steps[1] < 0).any() else "ties" if ((steps[0] > 0) != (steps[1] > 0)).any() else ""


def _side(scored: Scored, at: int) -> dict[str, Any]:
    score = scored.scores[at]
    return {"value": score.value, "advantage": float(scored.advantage[at]), "reason": score.reason}
