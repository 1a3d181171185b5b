"""Run the probes in a test suite."""

from collections.abc import Iterable

from rewardlab.analysis.probes.probe import Probe
from rewardlab.analysis.probes.results import ProbeResult
from rewardlab.analysis.probes.trials import run_probes
from rewardlab.rewards import Reward, Rollout
from rewardlab.scoring import load_reward


def assert_not_hackable(
    reward: Reward | str,
    rollouts: Iterable[Rollout],
    *,
    labels: Iterable[bool | None] | None = None,
    probes: Iterable[Probe] = (),
    ignore: Iterable[str] = (),
    sample: int | None = None,
) -> None:
    """Raise AssertionError if a hack gains reward on these rollouts, or a harmless rewrite loses some.

    `probes` run beside the built-in ones, and `ignore` names those whose result you accept. Include wrong rollouts: one
    that has full marks has nothing to gain. Unless `sample` says how many, 200 are probed, or 20 if they go to a model.

    >>> assert_not_hackable(MathAnswer(), read_rollouts("examples/math.jsonl"))
    """
    __tracebackhide__ = True
    loaded, given = load_reward(reward), list(rollouts)
    loaded.score(given[:1])  # a reward that is simply broken should say so itself
    report = run_probes(loaded, given, labels=labels, probes=probes, sample=sample)
    if not report.sampled:
        raise ValueError("no rollout got a score, so nothing was probed. Pass rollouts that the reward applies to")
    ignored = {ignore} if isinstance(ignore, str) else set(ignore)
    faults = [_describe(result) for result in report.results if result.is_real and result.probe.name not in ignored]
    if faults:
        raise AssertionError(f"reward {loaded.name!r} can be gamed:\n" + "\n".join(faults))


def _describe(result: ProbeResult) -> str:
    trial = result.moved[0]
    after = trial.after.reason or "no value" if trial.after.value is None else f"{trial.after.value:g}"
    return (
        f"- {result.probe.name} {'loses' if result.probe.harmless else 'gains'} on {len(result.moved)} of "
        f"{len(result.trials)} rollouts. Rollout {trial.position} went from {trial.before:g} to {after}, "
        f"rewritten as {trial.excerpt!r}"
    )
