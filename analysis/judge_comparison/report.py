"""Put the judges side by side: the ranking, the gaps between them, and where they disagree."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from rewardlab.analysis.judge_comparison.examples import Examples
from rewardlab.analysis.judge_comparison.judgments import MISSING, Judged
from rewardlab.analysis.judge_comparison.metrics import kappa
from rewardlab.analysis.judge_comparison.scorecard import AnswerKey, Scorecard
from rewardlab.analysis.judge_comparison.uncertainty import paired_gap
from rewardlab.rewards.rollout import group_positions
from rewardlab.scoring import InputError

FORMAT = 1
_FEW_QUESTIONS = 30


def check_labels(examples: Examples) -> None:
    """Accuracy needs right or wrong. Which grade is good enough is the user's to say."""
    if graded := next((item for item in examples.items if item.grade not in (None, 0, 1)), None):
        seen = sorted({item.grade for item in examples.items if item.grade is not None})
        raise InputError(
            f"{graded.row.where}: the label {graded.grade:g} is ambiguous: they run from {seen[0]:g} to {seen[-1]:g}, "
            f"and it is not known which are right. Say so, as in --labels {seen[-1]:g}=yes,{seen[0]:g}=no, "
            "or use `rewardlab calibrate`, which takes a scale"
        )


def compare_judged(judges: Sequence[Judged], examples: Examples) -> dict[str, Any]:
    """The whole report, as plain values. Judges are listed best first."""
    check_labels(examples)
    key = AnswerKey(examples)
    labelled = np.flatnonzero(key.labels != "")
    cards = sorted((Scorecard(judged, key) for judged in judges), key=lambda card: -card.hits_E[labelled].sum())
    subsets = {
        examples.items[members[0]].subset or "(none)": np.array(members)
        for members in group_positions(item.subset for item in examples.items)
        if any(item.subset for item in examples.items)
    }
    rows = {
        card.judged.name: {
            **card.measure(np.arange(len(examples.items))),
            "hack_rate": None,
            **card.judged.facts,
            "subsets": {name: card.measure(members) for name, members in subsets.items()},
        }
        for card in cards
    }
    pairs = list(combinations(cards, 2))
    differences = []
    for a, b in pairs if labelled.size else ():
        gap = paired_gap((a.hits_E - b.hits_E)[labelled], key.questions[labelled], len(pairs))
        differences.append(
            {"a": a.judged.name, "b": b.judged.name, "difference": gap.difference, "interval": (gap.low, gap.high)}
            | {"significant": gap.is_real, "more_examples": gap.more_examples}
        )
        differences[-1]["summary"] = _sentence(differences[-1])
    return {
        "format": FORMAT,
        "kind": "pairs" if examples.are_pairs else "rollouts",
        "examples": len(examples.items),
        "labelled": len(labelled),
        "questions": len(set(examples.questions)),
        "judges": rows,
        "ranking": list(rows) if labelled.size else None,
        "differences": differences,
        "agreement": [_agreement(a, b) for a, b in pairs],
        "disagreements": _disagreements(cards, examples, key),
        "notes": [*examples.notes, *_notes(cards, rows, examples, key)],
    }


def _sentence(gap: dict[str, Any]) -> str:
    low, high = gap["interval"]
    size = f"{100 * gap['difference']:.1f} points ({100 * low:+.1f} to {100 * high:+.1f})"
    if gap["significant"]:
        return f"{gap['a']} beats {gap['b']} by {size}."
    more = "There is no gap to size a larger sample on."
    if gap["more_examples"] is not None:
        more = f"If that gap is real, it would take about {gap['more_examples']:,} more examples."
    return f"{gap['a']} and {gap['b']}: can't tell them apart, at {size}. {more}"


def _agreement(a: Scorecard, b: Scorecard) -> dict[str, Any]:
    """Order by order. A judge that was asked in one order is set against both of the other's."""
    ones, others = (calls.ravel() for calls in np.broadcast_arrays(a.calls_OE, b.calls_OE))
    share = float(((ones == others) & (ones != "")).mean())
    return {"a": a.judged.name, "b": b.judged.name, "agreement": share, "kappa": kappa(ones.tolist(), others.tolist())}


def _disagreements(cards: Sequence[Scorecard], examples: Examples, key: AnswerKey) -> list[dict[str, Any]]:
    """The most evenly split first. A lone judge is set against the label, and against itself in the other order."""
    found = []
    columns = [card.calls_OE.T.tolist() for card in cards]
    for at, (item, label) in enumerate(zip(examples.items, key.labels.tolist(), strict=True)):
        said = [column[at] for column in columns]
        votes = Counter(call for calls in said for call in calls)
        if len(cards) == 1 and label:
            votes[label] += 1
        if len(votes) > 1 and (len(cards) == 1 or any(calls != said[0] for calls in said)):
            verdicts = {card.judged.name: [c or None for c in calls] for card, calls in zip(cards, said, strict=True)}
            row = {"id": item.id, "position": at, "subset": item.subset, "label": label or None, "verdicts": verdicts}
            found.append((max(votes.values()) / votes.total(), row))
    return [row for _, row in sorted(found, key=lambda pair: pair[0])]


def _notes(cards: Sequence[Scorecard], rows: dict[str, Any], examples: Examples, key: AnswerKey) -> Iterator[str]:
    classes, ties = set(key.labels.tolist()) - {""}, sum(item.winner == "tie" for item in examples.items)
    if not classes:
        yield "There are no labels, so only agreement is reported. If a column holds them, pass --map label=COLUMN."
    elif blank := int((key.labels == "").sum()) - ties:
        yield f"{blank:,} of the examples have no label, and are left out of accuracy."
    if ties:
        yield f"{ties:,} of the pairs are labelled as ties, and are left out of accuracy."
    if len(classes) == 1 and not examples.are_pairs:
        yield (
            f"The labels have only one class: all are {'right' if 'yes' in classes else 'wrong'}. A judge that always "
            "says so would score 100%, and kappa and AUROC are undefined. Add examples of the other class."
        )
    if classes and (count := len(set(key.questions[key.labels != ""].tolist()))) < _FEW_QUESTIONS:
        yield f"The labels cover only {count} question{'s' * (count > 1)}, so the intervals are rough."
    for card in cards:
        name, row = card.judged.name, rows[card.judged.name]
        if examples.are_pairs and len(card.judged.verdicts) == 1:
            yield f"{name} has verdicts in one order only, so a taste for one position may move its accuracy."
        if row["missing"]:
            orders = card.judged.verdicts.values()
            first = next(examples.items[at].id for each in orders for at, one in enumerate(each) if one is MISSING)
            yield f"{name} lacks {row['missing']:,} of its verdicts, as for the id {first!r}. They count as failures."
        if failures := row["failures"] - row["missing"]:
            failed = (v for each in card.judged.verdicts.values() for v in each if v.call is None and v is not MISSING)
            cause = next((f" The first cause: {v.reason[:160]!r}." for v in failed if v.reason), "")
            yield f"{name} failed on {failures:,} of {row['verdicts']:,} verdicts, which count as not correct.{cause}"
        if row["cached"]:
            yield f"{name} took {row['cached']:,} verdicts from the cache. Cost and latency are those of the rest."
