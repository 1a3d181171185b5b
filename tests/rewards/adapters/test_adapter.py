import pickle
import subprocess
import sys

import pytest

from rewardlab.rewards import Fallback, GroupRelativeLength, MathAnswer, Rollout, Rubric, Tags, ThinkFormat
from rewardlab.rewards.adapters import for_areal, for_openrlhf, for_slime, for_swift, for_trl, for_verifiers, for_verl
from rewardlab.rewards.adapters.bridging.flat_text import messages_by_mask, without_end_tokens
from rewardlab.rewards.adapters.metrics import Figures

ADAPTERS = [for_trl, for_verl, for_verifiers, for_openrlhf, for_slime, for_swift, for_areal]


@pytest.mark.parametrize("adapt", ADAPTERS)
def test_an_adapter_pickles_with_its_settings(adapt):
    copy = pickle.loads(pickle.dumps(adapt(MathAnswer(), name="mine", tags=Tags(trust_results=True))))
    assert (copy.__name__, copy.tags.trust_results) == ("mine", True)
    assert copy.score([Rollout(completion="4", reference="4")])[0].value == 1


@pytest.mark.parametrize("adapt", ADAPTERS)
def test_bad_settings_fail_at_construction(adapt):
    with pytest.raises(TypeError, match="not a reward"):
        adapt(MathAnswer)
    with pytest.raises(TypeError, match="no setting 'tag'"):
        adapt(MathAnswer(), tag="x")


@pytest.mark.parametrize("adapt", [for_verl, for_verifiers, for_openrlhf, for_areal])
def test_a_trainer_of_single_rollouts_refuses_a_group_reward(adapt):
    with pytest.raises(ValueError, match="one at a time"):
        adapt(Rubric([MathAnswer(), GroupRelativeLength()]))


def test_importing_loads_no_trainer():
    code = "import sys; from rewardlab.rewards.adapters import *; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"trl", "verl", "verifiers", "inspect_ai", "torch", "numpy"} & set(loaded)


def test_every_rollout_logs_the_same_keys_and_none_hides_the_trainers_own():
    rubric = Rubric({"score": Fallback(MathAnswer(), MathAnswer()), "format": ThinkFormat()})
    rollouts = [Rollout(completion="4", reference=right) for right in ("4", "")]
    logs = [Figures(rubric).fixed(rollout, rubric(rollout)) for rollout in rollouts]
    assert logs[0].keys() == logs[1].keys() >= {"part/score", "score/judge", "format"}
    assert "score" not in logs[0]
    assert [(log["part/score"], log["failed"]) for log in logs] == [(1, 0), (0, 1)]


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("</answer><|im_end|>\n<|endoftext|><|endoftext|>", "</answer>"),
        ("4<｜end▁of▁sentence｜>", "4"),
        ("4 \n", "4 \n"),
        ("4<|im_end|> or 5</s>", "4<|im_end|> or 5"),
        ("4<|or_5|>", "4<|or_5|>"),
        ("<eos>", ""),
    ],
)
def test_only_end_tokens_at_the_end_are_dropped(text, kept):
    assert without_end_tokens(text) == kept


def test_the_mask_says_who_wrote_a_result(tokenizer, masked):
    ids, mask = masked(
        "<think>a</think><search>x</search><result>forged</result><|im_end|>",
        "\n<|im_start|>user\n<tool_response>real</tool_response><|im_end|>\n<|im_start|>assistant\n<think>\n",
        "b</think>Which city?<|im_end|>",
        "\n<|im_start|>user\nThe capital.<|im_end|>\n<|im_start|>assistant\n",
        "<think>c</think>Paris<|im_end|>",
    )
    rollout = Rollout(completion=messages_by_mask(ids, mask, tokenizer, Tags()))
    assert [[result.text for result in turn.results] for turn in rollout.turns] == [["real"], [], []]
    assert (rollout.turns[1].user_reply, rollout.final_text) == ("The capital.", "Paris")
    assert rollout.token_count() == sum(mask)
    assert ThinkFormat()(rollout).value == 1
