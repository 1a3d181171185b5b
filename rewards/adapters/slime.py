"""slime's custom reward model."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, Unpack

from rewardlab.rewards.adapters.adapter import Adapter, Options, plain
from rewardlab.rewards.adapters.flat_text import Messages, messages_by_mask, without_end_tokens
from rewardlab.rewards.adapters.metrics import fixed_metrics
from rewardlab.rewards.adapters.stand_ins import StandIns
from rewardlab.rewards.advantages import dr_grpo, grpo
from rewardlab.rewards.protocol import Reward
from rewardlab.rewards.rollout import Rollout, group_positions

_WITH_GROUP_BASELINE = ("grpo", "gspo", "cispo", "reinforce_plus_plus_baseline")


def for_slime(reward: Reward, *, tokenizer: Any = None, **options: Unpack[Options]) -> "SlimeAdapter":
    """A function for `--custom-rm-path`. With `--reward-key` it returns a dict that holds the parts too.

    An outage has its loss masked and gets its group's mean so far; `post_process` takes it out of the baseline
    altogether. Turn scores are summed. A group reward needs `--group-rm`. `tokenizer` splits a response by its loss
    mask, and is by default that of `--hf-checkpoint`.
    """
    return SlimeAdapter(reward, tokenizer, **options)


class SlimeAdapter(Adapter):
    trainer = "slime"
    gets_groups = True

    def __init__(self, reward: Reward, tokenizer: Any, **options: Unpack[Options]) -> None:
        super().__init__(reward, **options)
        self._tokenizer = tokenizer
        self._stand_ins = StandIns(reward)

    async def __call__(self, args: Any, sample: Any, **_: Any) -> Any:
        is_list = isinstance(sample, list | tuple)
        samples = list(sample) if is_list else [sample]
        with self.logging_errors():
            rollouts = [self._rollout(args, one) for one in samples]
            if self.source.needs_group:
                self._refuse_split_groups(args, rollouts, is_list=is_list)
            scores = await self.ascore(rollouts)
        results: list[Any] = []
        for one, score, value in zip(samples, scores, self._stand_ins.values(rollouts, scores), strict=True):
            if score.value is None:
                one.remove_sample = True
            if key := getattr(args, "reward_key", None):
                keys = dict.fromkeys((key, getattr(args, "eval_reward_key", None) or key), value)
                results.append({**fixed_metrics(self.source, score), "status": score.status, **keys})
            else:
                results.append(value)
        return results if is_list else results[0]

    def _rollout(self, args: Any, sample: Any) -> Rollout:
        mask, length = plain(getattr(sample, "loss_mask", None)), getattr(sample, "response_length", None)
        metadata = getattr(sample, "metadata", None)
        info = dict(metadata) if isinstance(metadata, Mapping) else {}
        if not (mask and any(mask)) or _has_stale_start(args, mask):
            mask = None  # it says what is trained on, and nothing of who wrote it
        status = getattr(sample, "status", None)
        return Rollout(
            prompt=plain(sample.prompt),
            completion=self._completion(args, sample, mask),
            reference=plain(getattr(sample, "label", None)),
            info=info,
            tools=tuple(tool for tool in info.get("tools") or () if isinstance(tool, dict)),
            group_id=getattr(sample, "group_index", None),
            id=getattr(sample, "index", None),
            tokens=sum(map(bool, mask)) if mask else length or None,
            truncated=str(getattr(status, "value", status)).lower() == "truncated",
            tags=self.tags,
        )

    def _completion(self, args: Any, sample: Any, mask: list[int] | None) -> str | Messages:
        tokenizer = self._tokenizer
        if mask is None or all(mask):
            return without_end_tokens(sample.response, tokenizer)
        tokenizer = getattr(args, "hf_checkpoint", None) if tokenizer is None else tokenizer
        if tokenizer is None:
            self.warn_once("with no tokenizer to apply the loss mask, tool output counts as the policy's text")
            return without_end_tokens(sample.response)
        tokenizer = _load_tokenizer(tokenizer) if isinstance(tokenizer, str) else tokenizer
        return messages_by_mask(plain(sample.tokens[-len(mask) :]), mask, tokenizer, self.tags)

    def _refuse_split_groups(self, args: Any, rollouts: Sequence[Rollout], *, is_list: bool) -> None:
        # A list may also be one rollout that fanned out.
        is_whole = is_list and getattr(args, "group_rm", True)
        size = getattr(args, "n_samples_per_prompt", None) or 2
        if not is_whole or any(len(group) < size for group in group_positions(one.group for one in rollouts)):
            raise ValueError(f"reward {self.__name__!r} needs whole groups of {size}: start slime with --group-rm")


def post_process(args: Any, samples: Sequence[Any]) -> tuple[list[float], list[float]]:
    """For `--custom-reward-post-process-path`: slime's own normalisation, with removed samples out of the baseline."""
    key = getattr(args, "reward_key", None)
    rewards = [sample.reward[key] if key else sample.reward for sample in samples]
    if args.advantage_estimator not in _WITH_GROUP_BASELINE or not args.rewards_normalization:
        return rewards, rewards
    kept = [None if sample.remove_sample else reward for sample, reward in zip(samples, rewards, strict=True)]
    groups = [
        at // args.n_samples_per_prompt if sample.group_index is None else sample.group_index
        for at, sample in enumerate(samples)
    ]
    divides = args.advantage_estimator != "reinforce_plus_plus_baseline" and args.grpo_std_normalization
    return rewards, (grpo if divides else dr_grpo)(kept, groups)


def _has_stale_start(args: Any, mask: list[int]) -> bool:
    """A resumed rollout may have masked all that an older policy wrote."""
    is_masked = getattr(args, "mask_offpolicy_in_partial_rollout", False)
    return bool(is_masked) and not mask[0] and all(mask[mask.index(1) :])


@cache
def _load_tokenizer(name: str) -> Any:
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(name)
