import pytest

from rewardlab.judges import PairwiseJudge, RankJudge, ReferenceJudge, RubricJudge, TurnJudge
from rewardlab.judges.settings import JudgeSettings
from rewardlab.rewards import Fallback, Gate, MathAnswer, Route, Rubric, ThinkFormat

BACKED = Fallback(MathAnswer(), ReferenceJudge("m"), name="math")


@pytest.mark.parametrize(
    "build",
    [
        lambda math: math,
        lambda math: Rubric({"answer": (math, 2), "format": (ThinkFormat(), 0.2)}),
        lambda math: Gate(ThinkFormat(), math),
        lambda math: Route("task", {"sums": math}, default=ThinkFormat()),
    ],
)
def test_the_judge_goes_behind_the_rules_that_can_be_undecided(build):
    assert JudgeSettings(model="m").apply(build(MathAnswer())) == build(BACKED)
    with pytest.raises(ValueError, match="never be asked"):
        JudgeSettings(model="m").apply(build(BACKED))


def test_rubric_and_turn_judges_join_the_sum():
    settings = JudgeSettings(model="m", rubric="Be brief", turn_question="Useful?")
    added = [RubricJudge("Be brief", model="m"), TurnJudge("Useful?", model="m")]
    assert settings.apply(None) == Rubric(added)
    assert settings.apply(MathAnswer()) == settings.apply(Rubric([MathAnswer()])) == Rubric([BACKED, *added])
    assert JudgeSettings(model="m", rubric="Be brief").apply(None) == added[0]


def test_a_judge_that_would_never_be_asked_is_refused():
    with pytest.raises(ValueError, match="never be asked"):
        JudgeSettings(model="m").apply(ThinkFormat())


@pytest.mark.parametrize(
    ("kind", "model", "settings"),
    [
        (ReferenceJudge, "openai/judge", {"device": "cpu"}),
        (ReferenceJudge, "hf:judge", {"max_tokens": 64}),
        (RankJudge, "openai/judge", {"soft": True}),
        (PairwiseJudge, "openai/judge", {"neighbours": 2, "against": "reference"}),
    ],
)
def test_a_setting_that_would_be_ignored_is_refused(kind, model, settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        kind(model, **settings)
