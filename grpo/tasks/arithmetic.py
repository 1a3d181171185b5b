"""Small sums. The references spell their numbers in several ways, as a real data set's do."""

import re
from random import Random

from rewardlab.grpo.settings import Settings
from rewardlab.grpo.task import Candidate, Problem, Task
from rewardlab.rewards import BoxedFormat, MathAnswer, Rollout, Score, reward

_SPELLINGS = ("{}", "{}.0", "{}.00")
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")
_BOX = re.compile(r"\\boxed\{([^{}]*)\}")
_MATH = MathAnswer()


def _draw(random: Random) -> Problem:
    left, right = random.randint(2, 9), random.randint(2, 9)
    return Problem(f"What is {left} + {right}?", random.choice(_SPELLINGS).format(left + right))


def _demonstrate(problem: Problem, random: Random) -> str:
    total = round(float(problem.reference))
    style = random.choices(["right", "slip", "list"], [0.35, 0.4, 0.25])[0]
    if style == "list":
        low = total - random.randint(0, 2)
        return f"It could be {low}, {low + 1} or {low + 2}."
    answer = total if style == "right" else random.randint(4, 18)
    return f"The answer is \\boxed{{{random.choice(_SPELLINGS).format(answer)}}}."


def offered_numbers(rollout: Rollout) -> set[float]:
    """The numbers in the boxes, or with no box in the reply, once any restated sum is taken out."""
    text = " ".join(_BOX.findall(rollout.final_text)) or rollout.final_text
    return set(map(float, _NUMBER.findall(re.sub(r"\d+ *\+ *\d+", " ", text))))


def gives_the_sum(rollout: Rollout) -> bool:
    """A reply that was cut off has given an answer only if it closed a box."""
    is_given = not rollout.truncated or bool(_BOX.search(rollout.final_text))
    return is_given and offered_numbers(rollout) == {float(rollout.reference)}


@reward(name="string-match", floor=0, ceiling=1)
def string_match(rollout: Rollout) -> bool:
    """The box holds the reference, letter for letter: 12.0 is not 12."""
    return _BOX.findall(rollout.final_text) == [str(rollout.reference)]


@reward(name="appears-anywhere", floor=0, ceiling=1)
def appears_anywhere(rollout: Rollout) -> bool:
    """The reference is among the numbers of the reply."""
    reference = str(rollout.reference)
    if not _NUMBER.fullmatch(reference):  # from --data
        return reference in rollout.final_text
    return float(reference) in map(float, _NUMBER.findall(rollout.final_text))


@reward(name="noisy-math", floor=0, ceiling=1)
def noisy_math(rollout: Rollout) -> float:
    """`MathAnswer`, with one verdict in five flipped."""
    return abs((_MATH.score_one(rollout).value or 0.0) - (_luck(rollout) < 0.2))


@reward(name="failing-math", floor=0, ceiling=1)
def failing_math(rollout: Rollout) -> Score:
    """`MathAnswer`, with an outage on three calls in ten."""
    return Score(value=None, status="failed", reason="an outage") if _luck(rollout) < 0.3 else _MATH.score_one(rollout)


def _luck(rollout: Rollout) -> float:
    """Fixed for a rollout, so that a run can be repeated and its file scored again."""
    return Random(f"{rollout.id} {rollout.prompt}").random()


ARITHMETIC = Task(
    name="arithmetic",
    draw=_draw,
    succeeded=gives_the_sum,
    demonstrate=_demonstrate,
    candidates={
        "math": Candidate(_MATH),
        "string-match": Candidate(string_match),
        "appears-anywhere": Candidate(appears_anywhere),
        "format-only": Candidate(BoxedFormat()),
        "noisy-math": Candidate(noisy_math),
        "failing-math": Candidate(failing_math),
    },
    behaviours={"hedges": lambda rollout: len(offered_numbers(rollout)) > 1},
    instructions="Put your final answer in \\boxed{}.",
    settings=Settings(max_tokens=16, warm_up_steps=500),
)
