"""XML-like tags in model text. Every scan is one pass, whatever is left unclosed."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from rewardlab.parsers.transcripts.dialects import Dialect, as_dialect

REASONING_TAGS = ("think", "thinking", "reasoning", "thought")


@dataclass(frozen=True, kw_only=True)
class Tags:
    """The tag names that mark reasoning, tool calls and tool results in plain text.

    A flat string does not say who wrote a result, and the policy can type one itself. So a result tag counts as the
    policy's own text unless `trust_results` is set.

    By default the marks of every known family of models are read too. Naming tags or `dialects` reads only those.

    - `reasoning`, `calls`, `results`: the bare names of the tags, as in `think`.
    - `trust_results`: take a result tag as a tool's. Set it only if your environment keeps the policy from typing one.
    - `dialects`: the names of known model families, or your own `Dialect`s.

    >>> Rollout(completion="<run>ls</run>", tags=Tags(calls=("run",))).turns[0].calls[0].name
    'run'
    """

    reasoning: tuple[str, ...] = REASONING_TAGS
    calls: tuple[str, ...] = ("tool_call", "search")
    results: tuple[str, ...] = ("result", "tool_response", "information")
    trust_results: bool = False
    dialects: Sequence[Dialect | str] | str = ()

    def __post_init__(self) -> None:
        for role in ("reasoning", "calls", "results"):
            given = getattr(self, role)
            names = (given,) if isinstance(given, str) else tuple(given)
            for name in names:
                if not re.fullmatch(r"[^\s<>/]+", name):
                    raise ValueError(f"Tags.{role}: {name!r} is not a tag name. Give it bare, as in 'think'")
            object.__setattr__(self, role, names)
        rows = (self.dialects,) if isinstance(self.dialects, str | Dialect) else self.dialects
        object.__setattr__(self, "dialects", tuple(map(as_dialect, rows)))


DEFAULT_TAGS = Tags()


def tag_fields(tags: Tags) -> dict[str, Any]:
    """The fields to store or send. `dialects` is left out unless set, as in runs and servers that predate it."""
    return {name: value for name, value in asdict(tags).items() if value or name != "dialects"}


class Block(NamedTuple):
    """A tag with its content. `name` is spelled as it was asked for, and `start` and `end` span the tags too."""

    name: str
    content: str
    start: int
    end: int


@lru_cache(maxsize=64)
def tag_pattern(names: tuple[str, ...]) -> re.Pattern[str]:
    """Match an opening or closing tag. Group 1 is the slash, and group 2 the name."""
    return re.compile(f"<(/?)({'|'.join(map(re.escape, names)) or '(?!)'})>", re.IGNORECASE)


def find_blocks(text: str, names: tuple[str, ...]) -> Iterator[Block]:
    """Yield the closed blocks in order. Tags inside a block are its content, and an unclosed tag is plain text."""
    tags = [(tag[2].lower(), bool(tag[1]), tag) for tag in tag_pattern(names).finditer(text)]
    last_close = {name: tag.start() for name, closes, tag in tags if closes}
    spelling = {name.lower(): name for name in names}
    opening: re.Match[str] | None = None
    for name, closes, tag in tags:
        if opening is None:
            if not closes and last_close.get(name, -1) > tag.start():
                opening = tag
        elif name == opening[2].lower():
            if closes:
                yield Block(spelling.get(name, name), text[opening.end() : tag.start()], opening.start(), tag.end())
                opening = None
            elif last_close[name] > tag.start():
                opening = tag
