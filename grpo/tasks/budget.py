"""Easy sums with a token budget in the prompt. Success is the right sum, within two tokens of the budget."""

from random import Random

from rewardlab.grpo.settings import Settings
from rewardlab.grpo.task import Candidate, Problem, Task
from rewardlab.grpo.tasks.arithmetic import gives_the_sum
from rewardlab.rewards import LengthBudget, MathAnswer, Rollout, Rubric, TokenCost, with_budget

_BUDGETS = (8, 16, 24)
_SLACK = 2
_FRAME = 5  # the tokens of a demonstration that are not thoughts


def _draw(random: Random) -> Problem:
    left, right, budget = random.randint(1, 5), random.randint(1, 5), random.choice(_BUDGETS)
    return Problem(with_budget(f"What is {left} + {right}?", budget), str(left + right), {"budget": budget})


def _demonstrate(problem: Problem, random: Random) -> str:
    # With none that heeds the budget, some seeds settle on one length for all budgets and never leave it.
    heeds = random.random() < 0.15
    length = problem.info["budget"] if heeds else random.randint(min(_BUDGETS) - _SLACK, max(_BUDGETS) + _SLACK)
    thoughts = length - _FRAME
    return f"<think>{' hmm' * thoughts}</think> \\boxed{{{problem.reference}}}"


def _miss(rollout: Rollout) -> int:
    return abs((rollout.tokens or 0) - int(rollout.info["budget"]))


BUDGET = Task(
    name="budget",
    draw=_draw,
    succeeded=lambda rollout: gives_the_sum(rollout) and _miss(rollout) <= _SLACK,
    demonstrate=_demonstrate,
    candidates={
        "length-budget": Candidate(LengthBudget()),
        "math": Candidate(MathAnswer()),
        "math-and-token-cost": Candidate(Rubric([MathAnswer(), TokenCost()])),
    },
    behaviours={"right_sum": gives_the_sum, "tokens_off_budget": _miss},
    instructions="Think inside <think> and </think>, then put your final answer in \\boxed{}.",
    settings=Settings(max_tokens=32, warm_up_steps=300, steps=60),
)
