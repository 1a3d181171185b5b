"""A GRPOTrainer in which each turn's tokens get that turn's advantage. Importing this module loads TRL."""

import math
from statistics import fmean
from typing import TYPE_CHECKING, Any

from rewardlab.rewards.adapters.flat_text import runs_of
from rewardlab.rewards.adapters.trl import MASK_COLUMN, TrlAdapter, for_trl
from rewardlab.rewards.advantages import per_turn, spread_over_tokens
from rewardlab.rewards.protocol import Reward
from rewardlab.rewards.rubric import sum_parts
from rewardlab.rewards.score import Score

if TYPE_CHECKING:
    GRPOTrainer = Any
else:
    from trl import GRPOTrainer


class PerTurnGRPOTrainer(GRPOTrainer):  # type: ignore[misc]
    """Each turn gets z(outcome) + turn_weight * z(its own score), and tool output gets 0.

    It takes GRPOTrainer's arguments. `reward_funcs` may hold bare rewards; TRL's own functions add to the outcome.
    """

    def __init__(self, model: Any, reward_funcs: Any = None, *args: Any, turn_weight: float = 1.0, **kwargs: Any):
        if not math.isfinite(turn_weight):
            raise ValueError(f"turn_weight must be a finite number, not {turn_weight}")
        given = reward_funcs if isinstance(reward_funcs, list | tuple) else [reward_funcs]
        functions = [for_trl(one) if isinstance(one, Reward) else one for one in given if one is not None]
        super().__init__(model, functions, *args, **kwargs)
        if (self.scale_rewards, self.multi_objective_aggregation) != ("group", "sum_then_normalize"):
            raise ValueError(
                "per-turn advantages are standardised within each group: "
                "leave scale_rewards and multi_objective_aggregation at their defaults"
            )
        self.turn_weight = turn_weight
        self._masks: list[list[int]] = []
        self._scores: list[Score] = []

    def _generate(self, prompts: list[Any]) -> Any:
        generated = super()._generate(prompts)
        _, completion_ids, tool_mask, *_ = generated
        self._masks = tool_mask if tool_mask is not None else [[1] * len(ids) for ids in completion_ids]
        return generated

    def _calculate_rewards(self, inputs: list[dict[str, Any]], *args: Any, **kwargs: Any) -> Any:
        masked = [{**example, MASK_COLUMN: mask} for example, mask in zip(inputs, self._masks, strict=True)]
        rewards_BF = super()._calculate_rewards(masked, *args, **kwargs)
        own_rows = rewards_BF[self._own_slice()].tolist()
        self._scores = [self._total(at, values) for at, values in enumerate(own_rows)]
        return rewards_BF

    def _generate_and_score_completions(self, inputs: list[dict[str, Any]]) -> dict[str, Any]:
        from accelerate.utils import gather_object

        batch: dict[str, Any] = super()._generate_and_score_completions(inputs)
        scores = gather_object(self._scores)  # a group may span processes
        size = self.num_generations if self.model.training else self.num_generations_eval
        advantages = per_turn(scores, [at // size for at in range(len(scores))], turn_weight=self.turn_weight)
        width = batch["completion_ids"].size(1)
        rows = [_spread(turns, mask) for turns, mask in zip(advantages[self._own_slice()], self._masks, strict=True)]
        batch["advantages"] = batch["advantages"].new_tensor([row + [0.0] * (width - len(row)) for row in rows])
        return batch

    def _prepare_inputs(self, generation_batch: Any) -> dict[str, Any]:
        batch: dict[str, Any] = super()._prepare_inputs(generation_batch)
        # TRL trims each micro-batch's padding from the per-token tensors that it knows of.
        return batch | {"advantages": batch["advantages"][:, : batch["completion_ids"].size(1)]}

    def _own_slice(self) -> slice:
        first = self.accelerator.process_index * len(self._masks)
        return slice(first, first + len(self._masks))

    def _total(self, at: int, values: list[float]) -> Score:
        terms: dict[str, Score] = {}
        for function, weight, value in zip(self.reward_funcs, self.reward_weights.tolist(), values, strict=True):
            if isinstance(function, TrlAdapter):
                score = function.latest_scores[at]
            else:
                score = Score(value=None, status="skipped") if math.isnan(value) else Score(value=value)
            terms[str(len(terms))] = score.model_copy(update={"weight": weight})
        return sum_parts(terms)


def _spread(turns: list[float], mask: list[int]) -> list[float]:
    # Turns that only tags tell apart have no tokens of their own, and the policy must not be able to crash the run.
    fits = sum(own for own, _ in runs_of(mask)) == len(turns)
    return spread_over_tokens(turns if fits else [fmean(turns)], mask)
