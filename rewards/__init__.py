"""Rollouts, scores, the built-in rewards and the ways to combine them."""

from typing import TYPE_CHECKING

from rewardlab.parsers.lazy import lazy_exports
from rewardlab.parsers.tags import Tags
from rewardlab.parsers.tool_calls import ToolCall, ToolResult
from rewardlab.parsers.transcript import Turn
from rewardlab.rewards import advantages
from rewardlab.rewards.failures import TooManyFailures
from rewardlab.rewards.protocol import Reward, RolloutReward
from rewardlab.rewards.rollout import Rollout
from rewardlab.rewards.score import Score, Usage

# The built-ins and combinators load on first use, so that importing stays cheap however many there are.
_BUILT_INS = {
    "budgets": ("with_budget",),
    "conditions": ("Fallback", "Gate", "Route"),
    "decorators": ("group_reward", "reward", "turn_reward"),
    "json_format": ("JsonFormat", "ToolCallFormat"),
    "length": ("GroupRelativeLength", "LengthBudget", "SoftOverlong", "TokenCost"),
    "math_answer": ("MathAnswer",),
    "minimal_diff": ("MinimalDiff",),
    "question_answering": ("ExactMatch", "TokenF1"),
    "repetition": ("Repetition",),
    "rubric": ("Rubric",),
    "text_format": ("BoxedFormat", "TagFormat", "ThinkFormat"),
    "tool_results": ("ResultContainsReference", "ResultUsed"),
    "tool_use": ("ExpectedCalls", "ToolUse"),
}

if TYPE_CHECKING:
    from rewardlab.rewards.budgets import with_budget
    from rewardlab.rewards.conditions import Fallback, Gate, Route
    from rewardlab.rewards.decorators import group_reward, reward, turn_reward
    from rewardlab.rewards.json_format import JsonFormat, ToolCallFormat
    from rewardlab.rewards.length import GroupRelativeLength, LengthBudget, SoftOverlong, TokenCost
    from rewardlab.rewards.math_answer import MathAnswer
    from rewardlab.rewards.minimal_diff import MinimalDiff
    from rewardlab.rewards.question_answering import ExactMatch, TokenF1
    from rewardlab.rewards.repetition import Repetition
    from rewardlab.rewards.rubric import Rubric
    from rewardlab.rewards.text_format import BoxedFormat, TagFormat, ThinkFormat
    from rewardlab.rewards.tool_results import ResultContainsReference, ResultUsed
    from rewardlab.rewards.tool_use import ExpectedCalls, ToolUse
else:
    __getattr__, __dir__ = lazy_exports(__name__, _BUILT_INS)

__all__ = [
    "BoxedFormat",
    "ExactMatch",
    "ExpectedCalls",
    "Fallback",
    "Gate",
    "GroupRelativeLength",
    "JsonFormat",
    "LengthBudget",
    "MathAnswer",
    "MinimalDiff",
    "Repetition",
    "ResultContainsReference",
    "ResultUsed",
    "Reward",
    "Rollout",
    "RolloutReward",
    "Route",
    "Rubric",
    "Score",
    "SoftOverlong",
    "TagFormat",
    "Tags",
    "ThinkFormat",
    "TokenCost",
    "TokenF1",
    "TooManyFailures",
    "ToolCall",
    "ToolCallFormat",
    "ToolResult",
    "ToolUse",
    "Turn",
    "Usage",
    "advantages",
    "group_reward",
    "reward",
    "turn_reward",
    "with_budget",
]
