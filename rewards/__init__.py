"""Rollouts, scores, the built-in rewards and the ways to combine them."""

from rewardlab.parsers.tags import Tags
from rewardlab.parsers.tool_calls import ToolCall, ToolResult
from rewardlab.parsers.transcript import Turn
from rewardlab.rewards import advantages
from rewardlab.rewards.conditions import Fallback, Gate, Route
from rewardlab.rewards.decorators import group_reward, reward, turn_reward
from rewardlab.rewards.failures import TooManyFailures
from rewardlab.rewards.math_answer import MathAnswer
from rewardlab.rewards.protocol import Reward, RolloutReward
from rewardlab.rewards.rollout import Rollout
from rewardlab.rewards.rubric import Rubric
from rewardlab.rewards.score import Score, Usage

__all__ = [
    "Fallback",
    "Gate",
    "MathAnswer",
    "Reward",
    "Rollout",
    "RolloutReward",
    "Route",
    "Rubric",
    "Score",
    "Tags",
    "TooManyFailures",
    "ToolCall",
    "ToolResult",
    "Turn",
    "Usage",
    "advantages",
    "group_reward",
    "reward",
    "turn_reward",
]
