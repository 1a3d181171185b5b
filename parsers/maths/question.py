"""What the question tells about its answer: its options, its variables, and the expressions that it already states."""

import re
from collections.abc import Iterator

from rewardlab.parsers.limits import Budget, PastLimit
from rewardlab.parsers.maths.grammar import read_answer
from rewardlab.parsers.maths.spelling import trim
from rewardlab.parsers.maths.tokens import tokenize
from rewardlab.parsers.maths.tree import Node, Unreadable
from rewardlab.parsers.sentences import maths_runs

MAX_QUESTION_TAIL = 4_000  # characters; a question comes last in its prompt
_LONGEST_EXPRESSION = 400
_MOST_CHARACTERS = 1_200  # of expressions read in all

_OPTION = re.compile(r"\(([A-J])\)|(?<![^\s$])([A-J])[.):](?=\s)")
_OPTION_STYLE = re.compile(r"\\(?:text\w*|mathrm|mathbf) ?\{ ?(\([A-J]\))[ \\]*\}|\\q?quad|\$")
_DELIMITED = re.compile(r"\$\$([^$]+)\$\$|(?<!\\)\$([^$]+)\$(?!\d)|\\\((.{1,400}?)\\\)|\\\[(.{1,400}?)\\\]", re.DOTALL)


def read_option(question: str, letter: str) -> Node | None:
    """The content of a multiple-choice option, if the question lists options from A on."""
    text = _OPTION_STYLE.sub(lambda style: f" {style[1] or ''} ", question)
    marks = list(_OPTION.finditer(text))
    letters = "".join(mark[1] or mark[2] for mark in marks)
    first = letters.rfind("AB")
    position = first + ord(letter) - ord("A")
    if first < 0 or letters[position : position + 1] != letter:
        return None
    end = marks[position + 1].start() if position + 1 < len(marks) else len(text)
    return _read(text[marks[position].end() : end].strip().partition("\n")[0])


def uses_variable(question: str, name: str) -> bool:
    """Whether the letter stands alone in the question, other than as an article, or a unit after a number."""
    question = re.sub(r"(?<!\S)[aAI] (?=[a-z]{2}|\d)", "", question) if name in "aAI" else question
    return bool(
        re.search(
            rf"(?<![A-Za-z'’\\/{{])(?<!\d )(?<!\d){re.escape(name)}(?![A-Za-z])|\{{{re.escape(name)}\}}\{{", question
        )
    )


def mentions_bases(question: str) -> bool:
    return bool(re.search(r"\b(?:base|binary|ternary|octal|hex)|\d_", question, re.IGNORECASE))


def stated_expressions(question: str, budget: Budget) -> Iterator[Node]:
    """The maths in the question, from its end backwards, whether it stands between delimiters or in plain text."""
    spans = [next(filter(None, match.groups())) for match in _DELIMITED.finditer(question)]
    spans += [run.text for line in re.split(r"[?:\n]|\.\s", _DELIMITED.sub("\n", question)) for run in maths_runs(line)]
    left = _MOST_CHARACTERS
    for span in dict.fromkeys(reversed(spans)):
        if len(span) <= min(left, _LONGEST_EXPRESSION):
            left -= len(span)
            budget.spend(len(span))
            if node := _read(re.sub(r"=\s*(?:\?|[\\_ ]*)\W*$", "", span)):
                yield node


def _read(text: str) -> Node | None:
    try:
        return read_answer(tokenize(trim(text.rstrip("?")))).node if len(text) <= _LONGEST_EXPRESSION else None
    except (Unreadable, PastLimit):
        return None
