"""The answer inside one sentence: what follows a marker, or the result of a sentence with no marker."""

import re
from typing import NamedTuple

from rewardlab.parsers.commitment import is_denied, is_hedged
from rewardlab.parsers.maths.comparison import compare_texts, is_maths
from rewardlab.parsers.maths.notation import FUNCTIONS
from rewardlab.parsers.maths.spelling import trim
from rewardlab.parsers.sentences import COPULAS, Run, maths_runs, undecorated


class Found(NamedTuple):
    """An answer, or why there is none. `phrase` keeps the words around it, for a reference that is words itself."""

    answer: str | None
    reason: str = ""
    phrase: str | None = None


NO_ANSWER = Found(None, "no answer")
HEDGE = Found(None, "a hedge, not an answer")
DENIAL = Found(None, "the answer is denied")
OPERAND = Found(None, "a number that is only part of the answer")
CUT_OFF = Found(None, "the reply breaks off before its answer")

CHOICE = re.compile(r"(?:(?i:option|choice) )?\$?(?:\\text\w*\{)?(?:\(([A-Ja-e])\)|([A-J])\b(?!['’]))\}?\$?")
_FILLER = re.compile(
    r"^(?:[\s:,]|(?i:therefore|thus|then|just|simply|indeed|clearly|actually|still|also|definitely|equal to|"
    r"either|probably|approximately|about|roughly|exactly|the number)\b(?=.*\w)|[≈~=])+"
)
_CLAUSE = re.compile(
    r",? \(?\b(?:because|since|as|which|so|given)\b|"
    r";(?= \d[^a-z;]{0,60}=|.{0,60}?(?:[a-z]{2} \w|\w [a-z]{2}))| [-–—] (?=[A-Za-z]{3})"
)
_MORE_OPTIONS = re.compile(
    rf"^\W*(?:(?:,|/|and|or|maybe|perhaps|possibly)\W+)*(?<!\w){CHOICE.pattern}(?! (?:is|are|was|would|does|can))"
)
_ALTERNATIVE = re.compile(
    r"^(?: (?!because|since|as\b|if\b|when|for\b|with)[a-z]+){0,2}"
    r"(,? \(?or(?: maybe| perhaps| possibly| rather| else)?| and) \(?$",
    re.IGNORECASE,
)
_OPEN_ENDED = re.compile(r"^ or (?:more|less|fewer|greater|higher|lower|above|below)\b")
_BOUNDED = re.compile(r"\b(?:(?:more|less|greater|fewer|larger|smaller) than|between|one of|among) \W*$", re.IGNORECASE)
_OPERATION_BEFORE = re.compile(
    r"\b(?:(?:half|third|quarter|(?:cube|th) root|square|cube|reciprocal|inverse|opposite|multiple) of|twice|double"
    r"|answer is (?:just )?(?:under|over|below|above|up to)) $",
    re.IGNORECASE,
)
_OPERATION_AFTER = re.compile(
    r" (?:(?:more|less|fewer) than \$?(?:\d|[b-z]\b)|to the (?:power|\w+ power)|raised to|below zero"
    r"|(?:choose|root|remainder) \d)"
)
_TAKES = re.compile(r"\b(?:takes?|took|needs?|costs?|requires?)(?: \w+)? $")
_GLOSSED = re.compile(
    r"(-?(?:[\d.,/]{1,20}|\\[dt]?frac[\d{}]{2,20})(?:\\?%)?)(?:\\? |\\q?quad|\\text\{)+"
    r"\((?:or |i\.e\.,? |= ?)?(\d[-\d.,/%×*+÷ \\]{1,30})\)\}?"
)
_PREPOSITIONS = frozenset(
    "in for after per over on at each every by from within during across all the these those step day".split()
)
_NAMED_CHOICE = re.compile(
    r"\b(?i:option|choice) \(?([A-J])\b|(?<!\S)\(([A-J])\)|^([A-J]) is\b|\b(?:is|choose|pick|select) ([A-J])\W*$"
)
_LAST_WORDS = re.compile(r"\b(?:is|are|was|be) ((?:(?!\b(?:is|are|was|be)\b).)+)$")
_YES_OR_NO = re.compile(r"(yes|no)[,.!;]", re.IGNORECASE)
_BOLD = re.compile(r"(?<![\w)])\*\*([^*]{1,200})\*\*(?![\w(])")
_PLAIN_WORD = re.compile(r"(?<![^\s(])(?:[A-Za-z]{3,}|I|[Ii][nstf]|[Ss]o|[HhWw]e|of)(?![\w({])")
_SHORT_PHRASE = 4  # words
_LONGEST_BARE_ANSWER = 400


def read_marked(phrase: str) -> Found:
    """The answer at the start of what follows a marker such as "the answer is"."""
    phrase = _FILLER.sub("", undecorated(phrase))
    if not any(map(str.isalnum, phrase)) and phrase.isascii():
        return NO_ANSWER
    if choice := _read_choice(phrase):
        return choice
    if re.match(r"not\b(?! (?:possible|defined|unique))", phrase, re.IGNORECASE) and (
        len(phrase) < 7 or maths_runs(phrase)
    ):
        instead = re.search(r"\b(?:but|it['’]s|it is)(?: rather)? ", phrase)
        return read_marked(phrase[instead.end() :]) if instead else DENIAL
    words = trim(_CLAUSE.split(phrase, maxsplit=1)[0] or phrase)
    if answer := _YES_OR_NO.match(phrase):
        return HEDGE if re.search(r"\bor\b|maybe", phrase) else Found(answer[1], phrase=words)
    runs = maths_runs(phrase)
    if (
        _is_bare(words)
        and not any(run.start >= len(words) for run in runs[1:])
        and not is_hedged("", phrase[len(words) :])
    ):
        return Found(words)
    if runs and runs[0].start == 0:
        return _with_context(phrase, runs, 0, "the answer is ")._replace(phrase=words)
    if runs and runs[0].start < len(words):
        return _result(phrase, runs, "the answer is ")._replace(phrase=words)
    return HEDGE if re.match("maybe|perhaps|possibly", words, re.IGNORECASE) else Found(words)


def without_gloss(found: Found) -> Found:
    """`1/2 (50%)` says one value twice, and is no product."""
    glossed = _GLOSSED.fullmatch(found.answer or "")
    if glossed and glossed[1] != glossed[2] and compare_texts(glossed[1], glossed[2], "", None):
        return found._replace(answer=glossed[1])
    return found


def starts_with_value(phrase: str) -> bool:
    phrase = _FILLER.sub("", undecorated(phrase))
    return _read_choice(phrase) is not None or any(run.start == 0 for run in maths_runs(phrase[:200]))


def read_unmarked(sentence: str) -> Found:
    """The result of a sentence that does not call it the answer."""
    plain = undecorated(sentence)
    bare = trim(plain)
    runs = maths_runs(plain)
    if _is_bare(bare) and not plain.endswith("?"):
        return Found(_last_term(bare))
    bold = [text for text in _BOLD.findall(sentence) if not text.endswith(":")]
    if len(bold) == 1 and (inside := [run for run in runs if run.text in bold[0] or bold[0] in run.text]):
        return _with_context(plain, runs, runs.index(inside[-1]), "")
    options = list(_NAMED_CHOICE.finditer(plain))
    if options or CHOICE.fullmatch(bare):
        letters = {letter for option in options for letter in option.groups() if letter}
        if len(letters) > 1 or re.search(r"\b(?:or|not|incorrect|wrong|maybe|perhaps)\b|n['’]t", plain):
            return HEDGE
        if not letters:
            return Found(bare)
        return Found(bare) if re.match(r"\(?[A-J][).:]", bare) and " is " not in bare else Found(f"({letters.pop()})")
    last_words = _LAST_WORDS.search(bare[-200:])
    answer = _YES_OR_NO.match(plain)
    phrase = answer[1] if answer else trim(last_words[1]) if last_words else bare
    if runs and not (answer and all(run.in_words for run in runs)):
        return _result(plain, runs, "")._replace(phrase=phrase)
    if plain.endswith("?") or is_hedged(plain[: plain.rfind(phrase)], ""):
        return HEDGE
    return Found(phrase) if len(phrase.split()) <= _SHORT_PHRASE else NO_ANSWER._replace(phrase=bare)


def _is_bare(text: str) -> bool:
    """Whether all of it is maths. It must have no word, because prose can pass for a number with nouns."""
    if len(text) > _LONGEST_BARE_ANSWER or not set(_PLAIN_WORD.findall(text)) <= FUNCTIONS.keys():
        return False
    return text.isdigit() or is_maths(text)


def _read_choice(phrase: str) -> Found | None:
    choice = CHOICE.match(phrase)
    if not choice:
        return None
    rest = phrase[choice.end() :]
    is_variable = re.match(r" ?[-+*/^=_<>\\]|\(", rest) and not (choice[1] and choice[1].isupper() and rest[0] == " ")
    is_word = choice[0] in ("A", "I") and re.match(r" (?!or\b|and\b|because|since|as\b|is\b)[a-z]", rest)
    more = _MORE_OPTIONS.match(rest)
    if more and not (more[0].endswith(("A", "I")) and re.match(r" [a-z]", rest[more.end() :])):
        return HEDGE if re.search("or|maybe|perhaps|possibly|/", more[0]) else Found(trim(_CLAUSE.split(phrase)[0]))
    if is_variable or is_word:
        return None
    if is_denied("", rest) or is_hedged("", rest) or re.search(r"\bor (?:option )?\(?[A-J]\b", rest):
        return HEDGE
    letter, content = choice[1] or choice[2], trim(_CLAUSE.split(rest)[0].lstrip(").: "))
    if content and not rest.startswith(",") and (choice[1] or rest[0] in ").:") and _is_bare(content):
        return Found(f"({letter}) {content}")
    return Found(f"({letter})" if choice[1] else letter)


def _result(sentence: str, runs: list[Run], lead: str) -> Found:
    """Choose among a sentence's numbers: the last worked out, else the last stated, else the last that is no aside."""
    main = re.split(r",? \(?\b(?:because|since)\b", sentence[runs[0].end :], maxsplit=1)[0]
    has_reason = runs[0].end + len(main) < len(sentence)
    places = [at for at, run in enumerate(runs) if not has_reason or run.start < runs[0].end + len(main)]
    places = [at for at in places if not runs[at].in_words] or places
    befores = {at: sentence[max(0, runs[at].start - 40) : runs[at].start].lower() for at in places}
    places = [
        at
        for at in places
        if not re.search(r"(?:\bnot|instead of|rather than|(?:more|less|fewer) than) $", befores[at])
    ] or places
    places = [at for at in places if not _OPERATION_BEFORE.search(befores[at])] or places
    previous = {
        at: [word for word in befores[at].split() if word not in ("about", "approximately", "exactly", "only")][-3:]
        for at in places
    }
    worked = [at for at in places if "=" in runs[at].text or previous[at][-1:] == ["="]]
    stated = [
        at
        for at in places
        if set(previous[at][-1:]) & COPULAS
        or previous[at][-2:] in (["total", "of"], ["equal", "to"])
        or (_TAKES.search(befores[at]) and re.match(r"(?: \w+)? to [^,;]*$", sentence[runs[at].end :]))
    ]
    central = [
        at
        for at in places
        if (not set(previous[at][-1:]) & _PREPOSITIONS and not runs[at].text.startswith("(")) or "," in runs[at].text
    ]
    found = _with_context(sentence, runs, max(worked + stated) if worked or stated else (central or places)[-1], lead)
    return found._replace(answer=_last_term(found.answer)) if found.answer else found


def _with_context(sentence: str, runs: list[Run], at: int, lead: str) -> Found:
    """A run as the answer, with the runs that "or" and "and" tie to it, unless the words around it take it back."""
    first = last = at
    while (
        first > 0
        and (tie := _ALTERNATIVE.match(sentence[runs[first - 1].end : runs[first].start]))
        and tie[1] != " and"
    ):
        first -= 1
    text = runs[first].text
    for last in range(first, len(runs)):
        tie = _ALTERNATIVE.match(sentence[runs[last].end : runs[last + 1].start]) if last + 1 < len(runs) else None
        if not tie:
            break
        text += f" {'and' if tie[1] == ' and' else 'or'} {runs[last + 1].text}"
    before, after = lead + sentence[: runs[first].start], sentence[runs[last].end :]
    if is_denied(before, after):
        return DENIAL
    if is_hedged(before, after) or _BOUNDED.search(before) or _OPEN_ENDED.match(after) or sentence.endswith("?"):
        return HEDGE
    if _OPERATION_BEFORE.search(before[-40:]) or _OPERATION_AFTER.match(after):
        return OPERAND
    return Found(trim(text))


def _last_term(text: str) -> str:
    """`9 * 2 = 18` has the result 18, whereas `y = 2x` is an answer as it stands."""
    left, equals, right = text.rpartition("=")
    is_working = equals and not re.search(r"[<>!]$|(?<![A-Za-z\\])(?<!\d )[A-Za-z](?![A-Za-z])|, | and | or ", left)
    return trim(right) or text if is_working else text
