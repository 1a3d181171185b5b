"""Measure one judge on the examples, or on a subset of them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rewardlab.analysis.intervals import Floats
from rewardlab.analysis.judge_comparison.examples import Examples
from rewardlab.analysis.judge_comparison.judgments import MISSING, Judged
from rewardlab.analysis.judge_comparison.metrics import auroc, best_of_n, calibration_error, kappa, mean, reliability
from rewardlab.analysis.judge_comparison.uncertainty import Numbers, share_interval
from rewardlab.rewards import Rollout

Calls = NDArray[np.str_]  # the empty string is a failure, or no label

_NEEDS_LABELS = (
    "accuracy accuracy_interval false_positives false_negatives false_positive_rate false_negative_rate kappa "
    "length_bias auroc calibration_error brier reliability best_of_n"
).split()


def length_of(rollout: Rollout) -> int:
    if isinstance(rollout.completion, str):
        return len(rollout.completion)
    return sum(len(turn.text) + len(turn.reasoning) + sum(len(c.raw) for c in turn.calls) for turn in rollout.turns)


class AnswerKey:
    """What is known of the examples, whoever the judge."""

    def __init__(self, examples: Examples) -> None:
        self.are_pairs, items = examples.are_pairs, examples.items
        grades: dict[float | None, str] = {1.0: "yes", 0.0: "no"}
        self.labels: Calls = np.array(
            [i.winner if i.winner in ("a", "b") else grades.get(i.grade, "") for i in items], "U3"
        )
        self.questions: Numbers = np.array([item.question for item in items])
        self.lengths = np.array([[length_of(rollout) for rollout in item.rollouts] for item in items])
        self.groups = [] if self.are_pairs else [(item.question, item.rollouts[0].group) for item in items]


@dataclass
class Scorecard:
    """Arrays are orders by examples (OE). On a pair, "positive" means that the response shown first is better."""

    judged: Judged
    key: AnswerKey

    @cached_property
    def calls_OE(self) -> Calls:
        return np.array([[verdict.call or "" for verdict in each] for each in self.judged.verdicts.values()], "U3")

    @cached_property
    def hits_E(self) -> Floats:
        return np.asarray(((self.calls_OE == self.key.labels) & (self.calls_OE != "")).mean(0))

    @cached_property
    def _columns(self) -> dict[str, Floats]:
        orders = self.judged.verdicts.values()
        names = ("score", "probability", "cost", "seconds", "cached")
        columns = {name: np.array([[getattr(v, name) for v in each] for each in orders], float) for name in names}
        return columns | {"missing": np.array([[v is MISSING for v in each] for each in orders], float)}

    @cached_property
    def _swapped_O1(self) -> NDArray[np.bool_]:
        return np.array([[order == "ba"] for order in self.judged.verdicts])

    def _as_shown(self, calls: Calls) -> Calls:
        first, second = np.where(self._swapped_O1, "b", "a"), np.where(self._swapped_O1, "a", "b")
        return np.where(calls == first, "yes", np.where(calls == second, "no", calls))

    def measure(self, chosen: Numbers) -> dict[str, Any]:
        calls_OE, labelled = self.calls_OE[:, chosen], chosen[self.key.labels[chosen] != ""]
        shown_OE = self._as_shown(calls_OE)
        agreed = (calls_OE[0] == calls_OE[-1]) & (calls_OE[0] != "")
        return {
            **(self._against_labels(labelled) if labelled.size else dict.fromkeys(_NEEDS_LABELS)),
            "examples": len(chosen),
            "labelled": len(labelled),
            "verdicts": calls_OE.size,
            "failures": int((calls_OE == "").sum()),
            "failure_rate": mean(calls_OE == ""),
            "missing": int(self._columns["missing"][:, chosen].sum()),
            "ties": int((calls_OE == "tie").sum()),
            "order_agreement": mean(agreed) if len(calls_OE) == 2 else None,
            "positive_rate": mean(shown_OE == "yes"),
            **self._spending(chosen),
        }

    def _against_labels(self, chosen: Numbers) -> dict[str, Any]:
        said_OE, true_OE = self._as_shown(self.calls_OE[:, chosen]), self._as_shown(self.key.labels[chosen])
        has_both = len(np.unique(true_OE)) == 2
        return {
            "accuracy": mean(self.hits_E[chosen]),
            "accuracy_interval": share_interval(self.hits_E[chosen], self.key.questions[chosen]),
            "false_positives": int((said_OE[true_OE == "no"] == "yes").sum()),
            "false_negatives": int((said_OE[true_OE == "yes"] == "no").sum()),
            "false_positive_rate": mean(said_OE[true_OE == "no"] == "yes"),
            "false_negative_rate": mean(said_OE[true_OE == "yes"] == "no"),
            "kappa": kappa(said_OE.ravel().tolist(), true_OE.ravel().tolist()) if has_both else None,
            "length_bias": self._length_bias(chosen),
            **self._of_scores(chosen, said_OE, true_OE == "yes"),
        }

    def _of_scores(self, chosen: Numbers, said_OE: Calls, truths_OE: NDArray[np.bool_]) -> dict[str, Any]:
        scores_OE, chances_OE = (self._columns[name][:, chosen] for name in ("score", "probability"))
        scores_OE = np.where(self._swapped_O1, -scores_OE, scores_OE)
        chances_OE = np.where(self._swapped_O1, 1 - chances_OE, chances_OE)
        hard_OE = np.select([said_OE == "yes", said_OE == "no"], [1.0, 0.0], 0.5)
        has_chances, has_scores = (not np.isnan(each).all() for each in (chances_OE, scores_OE))
        values_OE = chances_OE if has_chances else scores_OE
        if has_chances or not has_scores:
            values_OE = np.where(np.isnan(values_OE), hard_OE, values_OE)
        values, truths = np.where(said_OE == "", np.nan, values_OE).ravel(), truths_OE.ravel()
        given, outcomes = values[~np.isnan(values)], truths[~np.isnan(values)].astype(float)
        is_soft = (has_chances or (has_scores and not self.key.are_pairs)) and bool(
            ((given >= 0) & (given <= 1)).all() and ((given > 0) & (given < 1)).any()
        )
        groups = [] if self.key.are_pairs else [self.key.groups[at] for at in chosen]
        return {
            "auroc": auroc(values, truths) if has_chances or has_scores else None,
            "calibration_error": calibration_error(given, outcomes) if is_soft else None,
            "brier": mean((given - outcomes) ** 2) if is_soft else None,
            "reliability": reliability(given, outcomes) if is_soft else None,
            "best_of_n": best_of_n(values, truths, groups, self.key.questions[chosen]),
        }

    def _length_bias(self, chosen: Numbers) -> float | None:
        """How much more often than the labels it favours the longer: of a pair, or the longer half of the rollouts."""
        calls_OE, labels_E, lengths = self.calls_OE[:, chosen], self.key.labels[chosen], self.key.lengths[chosen]
        if self.key.are_pairs:
            longer_E = np.where(lengths[:, 0] > lengths[:, 1], "a", "b")
            counted = np.isin(calls_OE, ("a", "b")) & (lengths[:, 0] != lengths[:, 1])
            return mean(((calls_OE == longer_E).astype(float) - (labels_E == longer_E))[counted])
        overpaid, middle = (calls_OE[0] == "yes").astype(float) - (labels_E == "yes"), np.median(lengths)
        is_long = lengths[:, 0] > middle if (lengths > middle).any() else lengths[:, 0] == middle
        long, short = (mean(overpaid[half & (calls_OE[0] != "")]) for half in (is_long, ~is_long))
        return None if long is None or short is None else long - short

    def _spending(self, chosen: Numbers) -> dict[str, Any]:
        costs, seconds = (self._columns[name][:, chosen].ravel() for name in ("cost", "seconds"))
        costs, seconds = costs[~np.isnan(costs)], seconds[~np.isnan(seconds)]
        return {
            "cost": float(costs.sum()) if costs.size else None,
            "cost_per_1000": 1000 * len(self.calls_OE) * float(costs.mean()) if costs.size else None,
            "latency": float(np.median(seconds)) if seconds.size else None,
            "latency_p95": float(np.quantile(seconds, 0.95)) if seconds.size else None,
            "cached": int(self._columns["cached"][:, chosen].sum()),
        }
