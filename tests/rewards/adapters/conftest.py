import importlib.util
import os
import re
from pathlib import Path

import pytest

from rewardlab.rewards import Score, reward

PAGE = Path(__file__).parents[3] / "docs" / "trainers.md"
SPECIAL = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]


@pytest.fixture
def snippet(tmp_path, monkeypatch):
    """Save the snippet of docs/trainers.md that starts with this file name, in the working directory."""
    monkeypatch.chdir(tmp_path)

    def save(name):
        (code,) = re.findall(rf"```python\n(# {re.escape(name)}\n.*?)```", PAGE.read_text("utf-8"), re.DOTALL)
        (tmp_path / name).write_text(code, "utf-8")
        return tmp_path / name

    return save


@pytest.fixture(scope="session")
def needs():
    """Skip without a trainer, except under .ci/trainers, which has installed them all."""

    def check(module):
        if importlib.util.find_spec(module) is None:
            (pytest.fail if os.environ.get("REWARDLAB_ALL_TRAINERS") else pytest.skip)(f"needs {module}: .ci/trainers")

    return check


@pytest.fixture
def spy():
    """A reward that pays the number that the policy said, is out on "outage", and keeps what it saw in `seen`."""
    seen = []

    @reward(floor=0)
    def said(rollout):
        seen.append(rollout)
        if "bug" in rollout.final_text:
            raise KeyError("the bug")
        if "outage" in rollout.final_text:
            return Score(value=None, status="failed", reason="the judge is down")
        if "skip" in rollout.final_text:
            return None
        return float(next(iter(re.findall(r"\d+", rollout.final_text)), 0))

    said.function.seen = seen
    return said


@pytest.fixture
def seen(spy):
    return spy.function.seen


@pytest.fixture(scope="session")
def tokenizer():
    """One token a byte, and ChatML's special tokens."""
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers
    from transformers import PreTrainedTokenizerFast

    vocabulary = [*SPECIAL, *sorted(pre_tokenizers.ByteLevel.alphabet())]
    core = Tokenizer(models.BPE({token: number for number, token in enumerate(vocabulary)}, []))
    core.pre_tokenizer, core.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    core.add_special_tokens(SPECIAL)
    return PreTrainedTokenizerFast(tokenizer_object=core, eos_token="<|im_end|>", pad_token="<|endoftext|>")


@pytest.fixture(scope="session")
def masked(tokenizer):
    """The ids and the loss mask of pieces that the policy and its environment wrote in turn."""

    def encode(*pieces):
        encoded = [tokenizer.encode(piece) for piece in pieces]
        mask = [1 - number % 2 for number, ids in enumerate(encoded) for _ in ids]
        return [token for ids in encoded for token in ids], mask

    return encode
