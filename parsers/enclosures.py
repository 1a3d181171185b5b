"""The answer in the last boxes or answer tags of a reply, where several may form a list, a hedge or a correction."""

import re
from collections.abc import Callable, Sequence

from rewardlab.parsers.commitment import is_denied, is_hedged, is_plain_ending
from rewardlab.parsers.maths.spelling import trim
from rewardlab.parsers.maths.units import find_unit
from rewardlab.parsers.phrases import DENIAL, HEDGE, Found
from rewardlab.parsers.sentences import maths_runs, sentence_end
from rewardlab.parsers.tags import Block

_LONGEST_GAP = 200  # characters between two boxes of one list
_LONGEST_LIST = 100
_LAYOUT = re.compile(r"\\(?:text\w*|q?quad|displaystyle|[][(),;! \\])|[${}*&]|^\s*(?:[-•]|\d+[.)]) ", re.MULTILINE)
_MOVES_ON = re.compile(
    r"\b(?:so|thus|hence|therefore|then|but|wait|actually|no|sorry|instead|mean|correct\w*|final\w*|answer|which|giv\w+|should|rather|i\.e)\b",
    re.IGNORECASE,
)
_OFFERS_ANOTHER = re.compile(
    r"\W*(?:or|alternatively)\b(?:\W+\w+){0,4}\W*$|.*\b(?:could|might|may) also be\W*$", re.IGNORECASE | re.DOTALL
)
_NAME_BEFORE = re.compile(r"(?:^|[$,(\[]|\b[a-z]{2,}) ?\s*(\\?[A-Za-z]\w?(?:_\{?\w\}?)?) ?= ?\$?$")
_MINUS_BEFORE = re.compile(r"(?:^|[$=(\[]|\bis ) ?-\Z")
_OR_AFTER = re.compile(r"(?:[\s$*,(]|\\[])]|\\text\{)*or\b[ }]*(?:maybe |perhaps |possibly |it is |it's )*")
_OR_BEFORE = re.compile(r"(?:^|\n|(?:either|answer is|it is|it's) )\$?(-?[\d.]+|\(?[A-E]\)?)\$?,? or (?:\$|\\\()?$")


def read_enclosed(text: str, blocks: Sequence[Block], read: Callable[[str], Found]) -> tuple[Found, int]:
    """Return the answer, and where the text after it starts. `read` finds the answer in one block's content."""
    last = len(blocks) - 1
    only = blocks[0]
    if (
        last == 0
        and text[only.start - 1] != "-"
        and is_plain_ending(text[max(0, only.start - 60) : only.start], text[only.end :])
    ):
        return read(only.content), only.end
    while is_denied(
        text[max(0, blocks[last].start - 60) : blocks[last].start], text[blocks[last].end : blocks[last].end + 200]
    ):
        # In "it is 5, not 6" the denial is of a rival.
        if last == 0 or len(blocks) - last > 3 or blocks[last].content in (block.content for block in blocks[:last]):
            return DENIAL, blocks[-1].end
        last -= 1
    first, joiner = last, ", "
    while (
        first > 0 and last - first < _LONGEST_LIST and (tie := _tie(text[blocks[first - 1].end : blocks[first].start]))
    ):
        first, joiner = first - 1, tie if joiner == ", " else joiner
    chosen = blocks[first : last + 1]
    before, after = text[max(0, chosen[0].start - 60) : chosen[0].start], text[chosen[-1].end : chosen[-1].end + 300]
    if is_hedged(before, after):
        return HEDGE, blocks[-1].end
    found = read(chosen[-1].content)
    if len({block.content.strip() for block in chosen}) > 1:
        if joiner == " ":
            return HEDGE, blocks[-1].end
        answers = [read(block.content).answer or "?" for block in chosen]
        names = [_NAME_BEFORE.search(text[max(0, block.start - 20) : block.start]) for block in chosen]
        if all(names) and not any("=" in answer for answer in answers):
            answers = [f"{name[1]} = {answer}" for name, answer in zip(names, answers, strict=True) if name]
        found = Found(joiner.join(answers))
    elif found.answer is not None and _MINUS_BEFORE.search(before):
        found = Found(f"-{found.answer}" if found.answer.isalnum() else f"-({found.answer})")
    if found.answer is not None and ("or" in after or "or " in before):
        found = found._replace(answer=" or ".join([found.answer, *_rivals(before, after)]))
    return found, blocks[-1].end


def _tie(gap: str) -> str | None:
    """How the text between two boxes joins them: as a list, as alternatives, by nothing at all, or not."""
    if len(gap) > _LONGEST_GAP:
        return None
    words = _LAYOUT.sub(" ", gap)
    if not any(map(str.isalnum, words)):
        return " = " if "=" in words else ", " if "," in words or ";" in words else " "
    if "rather" not in words and _OFFERS_ANOTHER.match(words):
        return " or "
    is_one_sentence = not re.search(r"[.!?](?:\s|$)", words)
    if not is_one_sentence or _MOVES_ON.search(words):
        return None
    if re.search(r"\bor\b|或", words):
        return " or "
    return ", " if re.search(r"\band\b|[,;，、和]", words) else None


def _rivals(before: str, after: str) -> list[str]:
    """Unboxed values that an "or" sets beside the box. One with a unit of its own is the same value, converted."""
    rivals = [match[1]] if (match := _OR_BEFORE.search(before)) else []
    if match := _OR_AFTER.match(after):
        rest = after[match.end() : sentence_end(after, match.end())]
        runs = maths_runs(rest)
        if runs and runs[0].start == 0 and not find_unit(re.split(r"[\d\s$]+", runs[0].text)[-1]):
            rivals.append(trim(runs[0].text))
        elif letter := re.match(r"\(?[A-E]\b\)?(?! [a-z])", rest):
            rivals.append(letter[0])
    return rivals
