"""A small GRPO loop that measures a reward by the policy that it trains. Training needs the `train` extra."""

from rewardlab.grpo.ranking import Ranking, rank_rewards
from rewardlab.grpo.records import Run
from rewardlab.grpo.settings import Settings
from rewardlab.grpo.task import Candidate, Problem, Task
from rewardlab.grpo.tasks import TASKS
from rewardlab.grpo.tasks.from_file import task_from_file
from rewardlab.grpo.tasks.search import judged_search
from rewardlab.grpo.training import train

__all__ = [
    "TASKS",
    "Candidate",
    "Problem",
    "Ranking",
    "Run",
    "Settings",
    "Task",
    "judged_search",
    "rank_rewards",
    "task_from_file",
    "train",
]
