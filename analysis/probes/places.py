"""Where the reply stands in a turn's text, in any family's marks. The parser has the last word on each guess."""

import re
from collections import deque
from functools import lru_cache
from typing import NamedTuple

from rewardlab.parsers.transcripts.marks import MarkSet, all_outside_code, marks_of, without_ends
from rewardlab.parsers.transcripts.tags import Tags
from rewardlab.parsers.transcripts.turns import split_turns

_STAND_IN = "Stand-in"
_MOST_GUESSES = 8
_LONGEST_REMEMBERED = 50_000


class Reply(NamedTuple):
    head: str  # reasoning, calls, results and the marks that open the reply
    text: str
    tail: str  # the tokens that close it


def find_reply(raw: str, tags: Tags, opened: str) -> Reply | None:
    """None where no reader would see text at the end: the turn stops inside its reasoning, or inside a call."""
    if not opened and not marks_of(tags).may_be_in(raw):
        return Reply("", raw, "")
    return (_remembered if len(raw) < _LONGEST_REMEMBERED else _search)(raw, tags, opened)


def _search(raw: str, tags: Tags, opened: str) -> Reply | None:
    end = len(without_closing_tokens(raw, tags))
    starts = deque((found.end() for found in all_outside_code(_closings(tags), raw[:end])), _MOST_GUESSES)
    own = split_turns(raw, tags, reasoning_open=opened)
    for start in (*reversed(starts), 0):
        tried = split_turns(raw[:start] + _STAND_IN + raw[end:], tags, reasoning_open=opened)
        keeps_calls = sum(len(turn.calls) for turn in tried) == sum(len(turn.calls) for turn in own)
        keeps_reasoning = len(tried) > len(own) or tried[-1].reasoning == own[-1].reasoning
        if tried[-1].text.endswith(_STAND_IN) and keeps_calls and keeps_reasoning:
            return Reply(raw[:start], raw[start:end], raw[end:])
    return None


_remembered = lru_cache(maxsize=256)(_search)  # every probe asks about the same sample


def without_closing_tokens(raw: str, tags: Tags) -> str:
    marks = marks_of(tags)
    text = without_ends(raw, marks.ends)
    framing = [*marks.framing.pattern.finditer(text)]
    closes_frame = framing and not text[framing[-1].end() :].strip()
    return text[: framing[-1].start()] if closes_frame else text


@lru_cache(maxsize=16)
def _closings(tags: Tags) -> re.Pattern[str]:
    """The marks after which a reply may begin."""
    marks = marks_of(tags)
    exact = [*marks.reasoning.values(), *marks.calls.values(), *marks.results.values()]
    in_any_case = [*marks.reasoning_tags.values(), *marks.call_tags.values(), *marks.result_tags.values()]
    headers = [r"<\|message\|>|assistantfinal|\Afinal(?=[A-Z0-9\\])"] * marks.channels
    return re.compile("|".join([MarkSet(exact, in_any_case).pattern.pattern, marks.framing.pattern.pattern, *headers]))
