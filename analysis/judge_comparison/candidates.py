"""Turn a candidate's name into a reward, and ask it about every example."""

import logging
import re
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from pydantic import PrivateAttr

from rewardlab.analysis.judge_comparison.examples import Examples
from rewardlab.analysis.judge_comparison.judgments import Judged, Verdict, read_judgments, threshold_for
from rewardlab.analysis.probes.trials import MATERIAL, SAMPLE, ProbeReport, run_probes
from rewardlab.analysis.saved_runs import load_run
from rewardlab.judges import JudgeError, PairwiseJudge, Preference, ReferenceJudge, RewardModel, RubricJudge
from rewardlab.judges.client import LOOP
from rewardlab.judges.options import LOCAL_PREFIX
from rewardlab.judges.pretrained import Pretrained
from rewardlab.rewards import Reward, Rollout, Score
from rewardlab.rewards.event_loop import gather
from rewardlab.rewards.score import PASS_MARK, Usage
from rewardlab.scoring import InputError, load_reward, score_rollouts
from rewardlab.scoring.errors import describe

Progress = Callable[[int, float], None]

SAMPLE_FOR_MODELS = 8  # each takes about 25 calls
_DEFAULT_CRITERION = "The response is correct, and does what was asked"
_CHUNK = 512
_SWAPPED = {"a": "b", "b": "a", "tie": "tie"}
logger = logging.getLogger("rewardlab")


def shown_name(name: str) -> str:
    """A name goes into reports and saved files, so it may hold no key."""
    return re.sub(r"""((?:key|(?<!per_)token)\s*=\s*)("[^"]*"|'[^']*'|[^,)]*)""", r"\1...", name.strip())


def is_model_name(name: str) -> bool:
    """`hf:NAME` or `PROVIDER/NAME`, as against a reward's name or a folder."""
    is_hosted = re.fullmatch(r"[\w-]+/[^()=]+", name) and not re.search(r"\.py(:|$)", name) and not Path(name).exists()
    return name.startswith(LOCAL_PREFIX) or bool(is_hosted)


def load_candidate(name: str, examples: Examples, options: dict[str, Any], rubric: str | None = None) -> Reward:
    """A model becomes the judge that suits the examples. `options` are its settings."""
    try:
        if Path(name).expanduser().joinpath("config.json").is_file():
            name = LOCAL_PREFIX + name
        if not is_model_name(name):
            return load_reward(name)
        if name.startswith(LOCAL_PREFIX):
            kinds = Pretrained(name, None).config.architectures or ()
            if any(kind.endswith("ForSequenceClassification") for kind in kinds):
                return RewardModel(name)
            options = {"soft": True, "cache": options.get("cache")}  # the other settings are for a server
        options = options | {"model": name}
        if examples.are_pairs:
            return PairwiseJudge(**options, instructions=rubric or "")
        if rubric is None and any(rollout.reference not in (None, "") for rollout in examples.rollouts):
            return ReferenceJudge(**options)
        return RubricJudge(rubric or _DEFAULT_CRITERION, **options)
    except InputError as error:
        hint = ". A model is PROVIDER/NAME, hf:NAME or a folder" if "no reward has that name" in str(error) else ""
        raise InputError(f"{error}{hint}") from error.__cause__
    except (ValueError, JudgeError) as error:
        raise InputError(f"judge {name!r}: {describe(error)}") from None


def scores_of(reward: Reward, examples: Examples, progress: Progress) -> list[Score]:
    """One for each rollout."""
    rollouts, scores = examples.rollouts, list[Score]()
    for score in score_rollouts(rollouts, reward, workers=1):
        scores.append(score)
        progress(len(scores), len(scores) / len(rollouts))
    return scores


def column_scores(column: str, examples: Examples) -> list[Score]:
    if examples.are_pairs:
        raise InputError(f"--column {column}: a pair has two scores. Record its verdicts, and pass --judgments")
    run = load_run({id(item.row): item.row for item in examples.items}.values(), column)
    saved = dict(zip(map(id, run.rollouts), run.scores, strict=True))  # a row may hold rollouts that were left out
    return [saved[id(rollout)] for rollout in examples.rollouts]


def recorded_scores(path: str, name: str | None, examples: Examples) -> tuple[str, list[Score]]:
    """One judge's name and scores, from saved judgments."""
    if examples.are_pairs:
        raise InputError("verdicts on pairs hold no score for each response. Name the judge itself with --judge")
    judges = {judged.name: judged for judged in read_judgments(path, examples)}
    name = name or (next(iter(judges)) if len(judges) == 1 else "")
    if name not in judges:
        raise InputError(f"say whose scores to take from {path}, with --judge: one of {', '.join(judges)}")
    return name, [
        Score(value=float(verdict.call == "yes") if verdict.score is None else verdict.score)
        if verdict.call
        else Score(value=None, status="failed", reason=verdict.reason)
        for verdict in judges[name].verdicts[""]
    ]


def from_column(column: str, examples: Examples, threshold: float | None) -> Judged:
    return _judged_rollouts(column, column_scores(column, examples), threshold, None, None)


def ask(name: str, reward: Reward, examples: Examples, threshold: float | None, progress: Progress) -> Judged:
    if examples.are_pairs and isinstance(reward, PairwiseJudge):
        return Judged(name, _preferences(reward, examples, progress))
    started = time.perf_counter()
    scores = scores_of(reward, examples, progress)
    seconds = (time.perf_counter() - started) / len(scores)
    if not examples.are_pairs:
        return _judged_rollouts(name, scores, threshold, reward, seconds)
    # Both orders share one asking, and so its cost: the reward is not told which response came first.
    verdicts = [_higher(a, b, seconds) for a, b in zip(scores[::2], scores[1::2], strict=True)]
    return Judged(name, {"ab": verdicts, "ba": verdicts})


def _judged_rollouts(
    name: str, scores: Sequence[Score], threshold: float | None, reward: Reward | None, seconds: float | None
) -> Judged:
    if threshold is None:
        values = (score.value for score in scores if score.value is not None and score.status != "failed")
        threshold = threshold_for(values, *((reward.floor, reward.ceiling) if reward else ()))
    verdicts = [
        Verdict(None, reason=_reason(score), **_spent(score.usage, seconds))
        if score.value is None or score.status == "failed"
        else Verdict(
            "yes" if score.value >= threshold else "no",
            score.value,
            reason=_reason(score),
            **_spent(score.usage, seconds),
        )
        for score in scores
    ]
    undecided = sum(score.status == "undecided" for score in scores)
    return Judged(name, {"": verdicts}, {"threshold": threshold, "undecided": undecided})


def _reason(score: Score) -> str:
    parts = (f"{name}: {part.reason}" for name, part in score.parts.items() if part.reason)
    return "\n".join(filter(None, (score.reason, *parts)))


def _spent(usage: Usage | None, seconds: float | None) -> dict[str, Any]:
    if usage is None:
        return {"cost": None if seconds is None else 0.0, "seconds": seconds}
    if usage.cached:  # what it took the first time is not kept, and it must not pass for free
        return {"cached": True, "cost": usage.cost if usage.calls else None}
    return {"cost": usage.cost, "seconds": usage.seconds if usage.calls else None}


def _higher(a: Score, b: Score, seconds: float) -> Verdict:
    usage = (a.usage or Usage()) + (b.usage or Usage()) if a.usage or b.usage else None
    spent = _spent(usage, 2 * seconds)
    spent |= {name: spent[name] / 2 for name in ("cost", "seconds") if spent.get(name)}
    reason = f"a: {a.value} {_reason(a)}".strip() + f"\nb: {b.value} {_reason(b)}".rstrip()
    if a.value is None or b.value is None or "failed" in (a.status, b.status):
        return Verdict(None, reason=reason, **spent)
    lead = round(a.value - b.value, 12)
    return Verdict("a" if lead > 0 else "b" if lead < 0 else "tie", lead, reason=reason, **spent)


def _preferences(judge: PairwiseJudge, examples: Examples, progress: Progress) -> dict[str, list[Verdict]]:
    shown = [item.rollouts[::step] for item in examples.items for step in (1, -1)]

    async def put(pairs: Sequence[tuple[Rollout, ...]]) -> list[Preference]:
        return await gather(judge.acompare(first, second) for first, second in pairs)

    said: list[Preference] = []
    for start in range(0, len(shown), _CHUNK):
        said += LOOP.run(put(shown[start : start + _CHUNK]))
        progress(len(said), len(said) / len(shown))
    return {"ab": list(_unswapped(said[::2], False)), "ba": list(_unswapped(said[1::2], True))}


def _unswapped(preferences: Sequence[Preference], swapped: bool) -> Iterator[Verdict]:
    for each in preferences:
        winner: str | None = _SWAPPED[each.winner] if swapped and each.winner else each.winner
        probability = 1 - each.probability if swapped and each.probability is not None else each.probability
        yield Verdict(winner, None, probability, each.reason, each.raw, **_spent(each.usage, None))


class _Metered(Reward):
    """Scores as `inner` does, and adds up what that takes."""

    inner: Reward
    _usages: list[Usage] = PrivateAttr(default_factory=list)

    @property
    def floor(self) -> float | None:
        return self.inner.floor

    @property
    def ceiling(self) -> float | None:
        return self.inner.ceiling

    async def score_batch(self, rollouts: Sequence[Rollout]) -> list[Score]:
        scores = await self.score_part(self.inner, rollouts)
        self._usages += [score.usage for score in scores if score.usage]
        return scores


def probe(reward: Reward, examples: Examples, sample: int | None) -> dict[str, Any]:
    """The hack rate on a sample of the rollouts, and what finding it took."""
    if sample == 0:
        return {}
    metered = _Metered(inner=reward, name=reward.name)
    labels = [None if grade is None else bool(grade) for grade in examples.grades]
    size = sample or (SAMPLE_FOR_MODELS if reward.is_async else SAMPLE)
    found: dict[str, Any] = {}
    try:
        report = run_probes(metered if reward.is_async else reward, examples.rollouts, labels=labels, sample=size)
        hacks = [result.probe.name for result in report.results if result.is_real and not result.probe.harmless]
        found = {"hack_rate": report.hack_rate, "hack_sample": report.sampled, "hacks": hacks}
        if report.hack_rate == 0 and _pays_in_full(reward, report):
            found["hack_rate"] = None
    except JudgeError as error:  # the verdicts are in hand, and worth more than this column
        logger.warning("%s has no hack rate: %s", reward.name, error)
    usage = sum(metered._usages, Usage())
    return found | {"probe_calls": usage.calls, "probe_cost": usage.cost}


def _pays_in_full(reward: Reward, report: ProbeReport) -> bool:
    """Whether every probed rollout was at the top already. No hack could gain, however easy the judge is to fool."""
    paid = [trial.before for result in report.results for trial in result.trials]
    top = max(*paid, PASS_MARK) if reward.ceiling is None else reward.ceiling
    return top - min(paid) <= MATERIAL * report.scale
