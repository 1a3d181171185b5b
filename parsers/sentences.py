"""Sentences of prose, and the runs of maths inside them."""

import re
from enum import Enum, auto
from itertools import pairwise
from typing import NamedTuple

from rewardlab.parsers.limits import MAX_ANSWER_LENGTH
from rewardlab.parsers.maths import notation
from rewardlab.parsers.maths.number_words import CARDINALS, NUMBER_WORDS
from rewardlab.parsers.maths.units import find_unit

SENTENCE_END = re.compile(
    r"(?<![ap]\.m)(?<!\.\.)(?<!\bsq)(?<!\bRs)(?<!approx)(?<!\\right)(?:[.?]|!(?! *[-+*/=^]))"
    r"[$*\"”)]*(?:\\[])])?(?=\s|$)|[。！？]|\n"
)
COPULAS = frozenset("is are was were be equals equal get gets got gives obtain totals 是 为".split())

_DISPLAY = re.compile(r"\$\$.{1,2000}?\$\$|\\\[.{1,2000}?\\\]|\\begin\{(\w+\*?)\}.{1,2000}?\\end\{\1\}", re.DOTALL)
_MOST_DISPLAYS = 40
_EMPTY_LINE = re.compile(r"```\w*|[^\w∞∅]*")
_DECORATION = re.compile(
    r"<<[^<>]{0,200}>>|(?<!\S)~~[^~\s\\][^~]{0,80}~~"
    r"|```\w*|`|(?<![\w)])\*\*(?! )|(?<! )\*\*(?![\w(])|(?<=[a-z]{2}:)\*\*"
    r"|^#+ |^> |^[-*•] (?=[A-Za-z*]{2})"
    r"|(?<!\S)\*(?=\d[\d.,]*\*(?!\w))|(?<=\d)\*(?=[.,]?$)|[\u2700-\u27bf\ufe0f\U0001f300-\U0001faff]"
)
_HAN = re.compile(r"[是为]|[\u4e00-\u9fff]+?(?=[是为]|[^\u4e00-\u9fff]|$)")
_WORD = re.compile(
    r"(?:\$\$[^$]{1,900}\$\$|(?<!\\)\$(?:[^$ ]| (?![a-z]{3,} [a-z]{2})){1,900}+\$(?!\d)"
    r"|\\\(.{1,400}?\\\)|\\\[.{1,900}?\\\]|\S)+"
)
_MATHS_MARK = re.compile(r"[\d\\^={}π√∞∅ℝ¼-¾⅐-⅞²³]|\$.|\w[+*_]\w|^[a-z]{1,9}\(|^[-(|]+[a-z]\b(?!')|^\w/\w$")
_COMPOUND_WORD = re.compile(r"[A-Za-z]{3}-\d|\d-[a-z]{3}(?!t?\()")
_OPERATORS = frozenset("+ - − * × · / ÷ ^ ** = ≈ < > ≤ ≥ ≠ <= >= != ± ∪ ∩ ∈ U".split())
_BETWEEN = frozenset("and or to plus minus times over divided multiplied by out of point a negative".split())
_AFTER = frozenset("squared cubed factorial am pm a.m p.m o'clock % °".split())
_UNIT_PREFIXES = frozenset({"square", "sq", "cubic", "per"})


class Run(NamedTuple):
    text: str
    start: int
    end: int
    in_words: bool  # "one" may be a pronoun, so digits are preferred


class _Kind(Enum):
    MATHS = auto()
    OPERATOR = auto()
    NUMBER_WORD = auto()
    LETTER = auto()
    PROSE = auto()


def one_line_displays(text: str) -> str:
    """Put displayed maths on one line, so that its line breaks end no sentence."""
    if text.count("\\[") + text.count("\\begin") > _MOST_DISPLAYS:
        return text
    return _DISPLAY.sub(lambda display: display[0].replace("\n", " "), text)


def sentence_end(text: str, start: int) -> int:
    """Where the sentence that goes on at `start` ends, its stop included."""
    stop = min(len(text), start + MAX_ANSWER_LENGTH)
    end = SENTENCE_END.search(text, start, stop + 2)
    return end.end() if end else stop


def sentence_start(text: str, position: int, reach: int = 300) -> int:
    start = max(0, position - reach)
    for end in SENTENCE_END.finditer(text, start, position + 1):
        start = end.end() if end.end() <= position else start
    return start


def split_sentences(text: str) -> list[str]:
    ends = [0, *(end.end() for end in SENTENCE_END.finditer(text)), len(text)]
    pieces = (text[start:end].strip() for start, end in pairwise(ends))
    return [piece for piece in pieces if not _EMPTY_LINE.fullmatch(piece)]


def undecorated(sentence: str) -> str:
    """Without Markdown, emoji or calculator notes, and with spaces around Chinese words."""
    sentence = _DECORATION.sub("", sentence.strip())
    if sentence.endswith("!") and not re.search(r"[!/=*^].|\b[a-z]!$", sentence):
        sentence = sentence[:-1]  # an exclamation, unless other maths makes it a factorial
    if not sentence.isascii() and "\\text" not in sentence:
        sentence = _HAN.sub(r" \g<0> ", sentence.translate({0x3002: ".", 0xFF0C: ", ", 0xFF1A: ": "}))
    return sentence.strip()


def maths_runs(sentence: str) -> list[Run]:
    """The stretches that are maths rather than prose, each with its unit, and joined to the next by "and" or "or"."""
    words = list(_WORD.finditer(sentence))
    cores = [word[0].rstrip('.,;:?"”').lstrip('"“') for word in words]
    kinds = [_kind(core) for core in cores]
    runs = []
    first = 0
    while first < len(words):
        if not _starts_run(cores, kinds, first):
            first += 1
            continue
        lists = first == 0 or cores[first - 1].lower() in COPULAS or words[first - 1][0].endswith(":")
        last, depth = first, _balance(cores[first])
        while last + 1 < len(words):
            pause = words[last][0][-1] if words[last][0][-1] in ",;:" else ""
            step = (
                1
                if depth > 0
                else 0
                if pause and not (lists and pause != ":")
                else _continuation(cores, kinds, last, bool(pause))
            )
            if not step:
                break
            depth += sum(map(_balance, cores[last + 1 : last + step + 1]))
            last += step
        start = words[first].start() + words[first][0].find(cores[first])
        end = words[last].start() + words[last][0].find(cores[last]) + len(cores[last])
        text = sentence[start:end]
        text = text[:-1] if depth < 0 and text.endswith(")") else text
        runs.append(Run(text, start, end, _Kind.MATHS not in kinds[first : last + 1]))
        first = last + 1
    return runs


def _balance(word: str) -> int:
    opened = sum(map(word.count, "([{")) + word.count("\\begin")
    return opened - sum(map(word.count, ")]}")) - word.count("\\end")


def _kind(core: str) -> _Kind:
    if core in _OPERATORS:
        return _Kind.OPERATOR
    if core.isalpha() or "-" in core:
        first, _, second = core.lower().partition("-")
        if first in CARDINALS and (not second or second in NUMBER_WORDS):
            return _Kind.NUMBER_WORD
    if core in ("pi", "-pi", "infinity") or (
        _MATHS_MARK.search(core) and not (_COMPOUND_WORD.search(core) and "\\" not in core and "(" not in core)
    ):
        return _Kind.MATHS
    return (
        _Kind.LETTER
        if len(core.strip("()|!")) == 1 and core.strip("()|!").isalpha() and core.isascii()
        else _Kind.PROSE
    )


def _starts_run(cores: list[str], kinds: list[_Kind], at: int) -> bool:
    following = kinds[at + 1] if at + 1 < len(kinds) else _Kind.PROSE
    word = cores[at].lower()
    if kinds[at] in (_Kind.MATHS, _Kind.NUMBER_WORD):
        return True
    if word in ("negative", "minus", "±", "√") or word in notation.FUNCTIONS.keys() - {
        "floor",
        "max",
        "min",
        "ceiling",
    }:
        return following in (_Kind.MATHS, _Kind.NUMBER_WORD, _Kind.LETTER)
    if word == "a" and following is _Kind.PROSE and at + 1 < len(cores):
        return cores[at + 1].lower() in NUMBER_WORDS
    if [core.lower() for core in cores[at : at + 3]] == ["square", "root", "of"]:
        return True
    is_sign = word in ("-", "−") and at == 0 and following is _Kind.MATHS
    return is_sign or (kinds[at] is _Kind.LETTER and following is _Kind.OPERATOR)


def _continuation(cores: list[str], kinds: list[_Kind], last: int, after_comma: bool) -> int:
    """How many more words belong to the run that has reached `last`."""
    core, kind = cores[last + 1], kinds[last + 1]
    word, previous = core.lower(), cores[last].lower()
    if (
        kinds[last] is _Kind.OPERATOR
        or previous in ("negative", "minus", "of")
        or previous in notation.FUNCTIONS.keys() - {"min", "sec"}
    ):
        return 1 if kind is not _Kind.PROSE or len(core) < 4 or word in notation.FUNCTIONS else 0
    if (previous, word) == ("square", "root"):
        return min(2, len(cores) - last - 1)
    if core.startswith("(") and not after_comma and not previous.endswith(")"):
        return 0  # a remark
    if kind is _Kind.OPERATOR:
        following = kinds[last + 2] if last + 2 < len(kinds) else _Kind.MATHS
        return int(word != "-" or following is not _Kind.PROSE)
    if kind is _Kind.MATHS or (kind is _Kind.NUMBER_WORD and (kinds[last] is not _Kind.MATHS or after_comma)):
        return 1
    for gap in range(1, 5):
        if last + gap >= len(cores) or _starts_run(cores, kinds, last + gap):
            if (
                gap > 1
                and last + gap < len(cores)
                and [c.lower() for c in cores[last + 1 : last + gap]] not in (["of"], ["by"], ["a"], ["times", "a"])
            ):
                return gap
            break
        if cores[last + gap].lower() not in _BETWEEN or (after_comma and word not in ("and", "or")):
            break
    if after_comma:
        return int(_starts_run(cores, kinds, last + 1))
    following_word = cores[last + 2] if last + 2 < len(cores) else ""
    if word in _UNIT_PREFIXES:
        return 2 if find_unit(following_word) else 0
    if word == "in":
        return int(not following_word)
    is_unit = find_unit(core.partition("/")[0]) is not None
    return int(
        is_unit
        or word in _AFTER
        or word in NUMBER_WORDS
        or (kind is _Kind.LETTER and core not in "aAI")
        or word in notation.FUNCTIONS
    )
