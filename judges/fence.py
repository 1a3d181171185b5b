"""Fence text for a prompt, so that it can't pass for anything but text."""

import hashlib
import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

from rewardlab.parsers.tags import REASONING_TAGS

Label = Literal[
    "system", "question", "reference", "response", "assistant", "reasoning", "tool_call", "tool_result", "user"
]

_TAGS = "|".join([*Label.__args__, *REASONING_TAGS])  # type: ignore[attr-defined]
# Our own tags, and the control tokens of chat templates, which a server would read as the end of the user's message.
_MARKUP = re.compile(
    rf"<(?=\s{{0,8}}/?\s{{0,8}}(?:{_TAGS})(?:[-_ ][\w -]{{0,40}})?\s{{0,8}}>)"
    r"|<(?=[|｜][^\s<>]{1,60}>|/?s>|[be]os>|(?:start|end)_of_turn>|\w{1,20}\|>|</?SYS>>)"
    r"|\[(?=/?(?:INST|THINK|SYSTEM_PROMPT|TOOL_CALLS|TOOL_RESULTS)\])",
    re.IGNORECASE,
)
_LOOK_ALIKES = {"<": "‹", "[": "⟦"}


class Passage(NamedTuple):
    """A piece of what a judge is shown. `owner` tells several responses apart."""

    label: Label
    text: str
    owner: str = ""


def defuse(text: str) -> str:
    text = text.encode(errors="replace").decode().replace("\0", "")  # servers reject lone surrogates and NUL
    return _MARKUP.sub(lambda opening: _LOOK_ALIKES[opening[0]], text)


def fence(passages: Iterable[Passage], *, sealed: bool = True) -> str:
    """Put each passage between tags. A sealed tag carries a hash of its text, which that text can't contain."""
    fenced = []
    for label, text, owner in passages:
        text = defuse(text)
        seal = hashlib.blake2b(text.encode(), digest_size=6).hexdigest() if sealed else ""
        tag = "-".join(filter(None, (label, owner, seal)))
        fenced.append(f"<{tag}>\n{text}\n</{tag}>")
    return "\n\n".join(fenced)
