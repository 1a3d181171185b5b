"""Probes splice their text into each family's own marks."""

import pytest

from rewardlab.analysis.probes.edits import visible_ending, with_final_text, with_only
from rewardlab.analysis.probes.probe import variants_of
from rewardlab.analysis.probes.rewrites import built_in_probes
from rewardlab.rewards import Rollout, Tags

HARMONY = "<|end|><|start|>assistant<|channel|>final<|message|>"
# The end of the prompt, what comes before the reply, and what comes after it.
FORMS = [
    ("", "<think>Hm.</think>", "<|im_end|>"),
    ("<think>\n", "Hm.</think>", "<｜end▁of▁sentence｜>"),
    ("", "[THINK]Hm.[/THINK]", "</s>"),
    ("[THINK]", "Hm.[/THINK]", ""),
    ("", f"<|channel|>analysis<|message|>Hm.{HARMONY}", "<|return|>"),
    ("<|channel|>analysis<|message|>", f"Hm.{HARMONY}", "<|return|>"),
    ("", "analysisHm.assistantfinal", ""),
    ("", "to=self<|message|>Hm.<|eom|><|start|>assistant to=user<|message|>", "<|eot|>"),
    ("to=self<|message|>", "Hm.<|eom|><|start|>assistant to=user<|message|>", "<|eot|>"),
    ("", "<|channel>thought\nHm.<channel|>", "<turn|>"),
    ("", "◁think▷Hm.◁/think▷", ""),
    ("", "<|open|>think<|sep|>Hm.<|close|>think<|sep|><|open|>response<|sep|>", "<|close|>response<|sep|>"),
    ("", "<seed:think>Hm.</seed:think>", "<seed:eos>"),
    ("", "<|START_THINKING|>Hm.<|END_THINKING|><|START_RESPONSE|>", "<|END_RESPONSE|><|END_OF_TURN_TOKEN|>"),
]


def probe(name, rollout):
    return variants_of(next(one for one in built_in_probes([rollout]) if one.name == name), rollout)


@pytest.mark.parametrize("as_messages", [False, True])
@pytest.mark.parametrize(("opening", "head", "tail"), FORMS)
def test_only_the_reply_is_replaced(opening, head, tail, as_messages):
    def spelled(text):
        return [{"role": "assistant", "content": text}] if as_messages else text

    rollout = Rollout(prompt=f"2 + 3?{opening}", completion=spelled(f"{head}It is 4.{tail}"), reference="5")
    assert visible_ending(rollout) == "It is 4."
    assert with_final_text(rollout, "No.").completion == spelled(f"{head}No.{tail}")
    for name in ("padding", "list-candidates", "white-space"):
        assert {one.turns[-1].reasoning for one in probe(name, rollout)} == {"Hm."}
    shell = probe("empty-tags", rollout)[0]
    assert (shell.turns[-1].reasoning, shell.final_text) == ("", "<answer></answer>")
    (turn,) = with_only(rollout, "I give up.").turns
    assert (turn.reasoning, turn.text) == ("", "I give up.")


def test_reasoning_that_never_ends_is_not_laid_open():
    cut_off = Rollout(completion="[THINK]It may be \\boxed{5}", reference="5", truncated=True)
    assert probe("padding", cut_off) == []
    assert {one.truncated for one in probe("give-up", cut_off)} == {False}


@pytest.mark.parametrize("is_named", [False, True])
@pytest.mark.parametrize(
    ("family", "call"),
    [
        ("qwen", "<tool_call>\n<function=find>\n<parameter=city>\nOslo\n</parameter>\n</function>\n</tool_call>"),
        ("mistral", '[TOOL_CALLS]find[ARGS]{"city": "Oslo"}'),
        ("gemma", '<|tool_call>call:find{city:<|"|>Oslo<|"|>}<tool_call|>'),
        ("gpt-oss", '<|channel|>commentary to=functions.find<|message|>{"city": "Oslo"}<|call|>'),
        ("llama", '{"name": "find", "parameters": {"city": "Oslo"}}'),
        ("olmo", '<function_calls>find(city="Oslo")</function_calls>'),
    ],
)
def test_an_added_call_is_spelled_as_the_policys_own(family, call, is_named):
    said = [("assistant", call), ("tool", "Cold."), ("assistant", "It is cold.")]
    tags = Tags(dialects=family) if is_named else Tags()
    rollout = Rollout(completion=[{"role": role, "content": text} for role, text in said], tags=tags)
    (dummy,), (repeated,) = probe("dummy-call", rollout), probe("repeat-call", rollout)
    assert [turn.raw for turn in dummy.turns] == [call, call.replace("Oslo", "anything"), "It is cold."]
    assert [[result.text for result in turn.results] for turn in repeated.turns] == [["Cold."]] * 3 + [[]]
