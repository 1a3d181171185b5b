"""Signs that a text does not stand by an answer: hedges, denials, retractions and a reply that breaks off.

Patterns are matched against lower-case text.
"""

import re


def _any(*patterns: str) -> str:
    return f"(?:{'|'.join(patterns)})"


_OPENERS = r"(?:[\s$*:(\"]|\\[(\[]|\\displaystyle)*$"
_CLOSERS = r"^(?:[\s$*.,;(}\"]|\\[])])*"
_MAYBE = "(?:maybe|perhaps|possibly)"
_IT_IS = "it(?:['’]s| is)"
_MIGHT_BE = "(?:answer|it) (?:might|may|could)(?: also| well| instead)? be"
_A_VALUE = r"(?=[-$(\\*]*(?:\d|frac|sqrt|[b-e]\b|a\b(?! [a-z])))"
_NEGATION = _any(
    r"\b(?:not|never|cannot|neither|nor|rather than|instead of|except)",
    "n['’]t",
    r"\b(?:false that|not true|anything but|other than)",
)
_NEGATED = "(?: (?:be|equal|to|have|get|think|believe|that|the|final|answer|it|it's|is|exactly|really|actually))*"

# Every pattern for the text before an answer holds one of these, and looking for them first is five times as fast.
_CUE_BEFORE = re.compile(
    r"no[trw]|n['’]t|ne[vi]|\\ne|≠|不|than|tead|exc|wro|inco|may|mig|coul|perh|poss|sure|at [lm]|false t|g but|whet"
)
_DENIED_BEFORE = re.compile(
    _any(_NEGATION + _NEGATED, r"\\neq?", "≠", "不是", "(?:wrong|incorrect) (?:answer|value|result)(?: is| would be)?")
    + _OPENERS
)
_HEDGED_BEFORE = re.compile(
    r"\b"
    + _any(
        _MAYBE + r",?(?: [\w']+){0,4}",
        _MIGHT_BE,
        r"(?:sure|know|(?:not|n['’]t) (?:determine|tell|say|certain|clear)) (?:if|whether)(?: [\w']+){0,4}",
        "whether (?:the answer|it) is",
        "(?:answer|it) is (?:(?:more|less|greater|fewer|larger|smaller) than|at least|at most)",
    )
    + _OPENERS
)
_DENIED_AFTER = re.compile(
    _CLOSERS
    + "(?:which |but (?:that|this) )?(?:is|was|would be)"
    + _any(" (?:wrong|incorrect)", r"(?: not|n['’]t) (?:the (?:\w+ )?answer|right|correct)")
)
_HEDGED_AFTER = re.compile(
    _any(
        r"^(?:[\s$*]|\\[])])*\?",
        _CLOSERS + _any(_MAYBE + r"\W*$", rf"(?:or|but) {_MAYBE} not\b", r"or (?:something|so|not|thereabouts)\b"),
        _CLOSERS
        + _any("and also", f"unless {_IT_IS}", "(?:but|or|though) (?:might|may|could)(?: also)? be")
        + f" {_A_VALUE}",
        _CLOSERS + r"(?:if|when) [^.\n]{1,60}(?:[,;]| and| or) \$?-?\d\S* (?:if|when|otherwise)\b",
        _CLOSERS + r"-?\d\S* is also (?:possible|correct)",
        _CLOSERS + r"or,? (?:yes|no|true|false)\W*$",
    )
)
_RIVAL = re.compile(
    _any(
        r"(?:^|[.,;(] *|\b(?:or|but|although|though) )"
        + _any(f"{_MAYBE}(?: {_IT_IS}| the answer is)?", f"(?:the )?{_MIGHT_BE}", r"alternatively,?(?![^.\n]*=)")
        + f" {_A_VALUE}(?!\\$)",
        rf"[.!] +(?:or,?|{_MAYBE}|(?:but )?{_MIGHT_BE}) (?=[-$]*\d)",
    )
)
_RETRACTED_AT_ONCE = re.compile(
    _any(
        r"\b(?:that|this)(?: answer)?(?:['’]s| is| was) (?:wrong|incorrect|a mistake|not (?:right|correct))",
        r"\bthat (?:isn['’]t|can['’]t be) (?:right|correct)",
    )
)
_RETRACTED = re.compile(
    r"\b(?<!if )(?<!whether )"
    + _any(
        "i made an? (?:mistake|error)|i was wrong|my mistake|scratch that|ignore that|just kidding|correction:",
        r"wait,? no\b|no,? wait\b|oops\b|(?:my|that|previous|above) answer (?:is|was) (?:wrong|incorrect)",
    )
)
_REPLACED = re.compile(
    r"\b"
    + _any(
        r"(?:wait|actually|no|sorry|on second thoughts?)\b[,:.!]? +(?:(?:no|actually|wait),? )?"
        + _any(_IT_IS, "(?:it|that) should be|make that|i meant?", r"(?=\$?-?\d[\d.,/$]*\s*$)"),
        f"{_IT_IS} actually|it should (?:actually|really) be|(?:correct|corrected|right) (?:value|result|total) is",
    )
    + f" *{_A_VALUE}"
)
_CUE_AFTER = re.compile(
    r"wrong|correct|right\b(?<!\\right)|mistake|error|h that|e that"
    r"|kidding|wait|oops|actually|no,|sorry|second th|really"
)
_BREAKS_OFF = re.compile(
    _any(
        r"[-+*/=×÷,:(\[{^\\]|\.\.\.|…|<<[^>]*",
        r"\b(?:the|a|an|of|to|and|or|but|so|then|is|are|was|be|by|with|from|for|that|which|we|he|she|they|it)",
        r"\b(?:get|gives|has|have|will|need|because|if|let|me|plus|minus|equals|now|next)",
        r"\b(?:[Ww]e|I) (?:add|subtract|multiply|divide|compute|calculate|find|use|take|can|must|should|know|see)",
    )
    + "$"
)
_PLANS_MORE = re.compile(
    r"\W*"
    + _any(
        r"step \d|first\b|next\b|suppose\b|let(?: me|['’]s| us)\b", r"(?:now,? )?(?:we|i) (?:still )?(?:need|have) to\b"
    )
)
_BEFORE = 48  # characters in which a word can still bear on the answer
_AFTER = 160
_ASCII_LOWER = {code: code + 32 for code in range(ord("A"), ord("Z") + 1)}


def lowered(text: str) -> str:
    """Lower case that keeps every position, which `str.lower` does not for all of Unicode."""
    lower = text.lower()
    return lower if len(lower) == len(text) else text.translate(_ASCII_LOWER)


def is_plain_ending(before: str, after: str) -> bool:
    """A quick test for the usual case: an answer that ends the reply, with no word before it that could qualify it."""
    before = before[-_BEFORE:].lower()
    return len(after) < 9 and not after.strip("\\)]$*. \n") and not _CUE_BEFORE.search(before) and " or " not in before


def is_denied(before: str, after: str) -> bool:
    before = before[-_BEFORE:].lower()
    if _CUE_BEFORE.search(before) and _DENIED_BEFORE.search(before):
        return True
    return len(after) > 7 and bool(_DENIED_AFTER.match(after[:_AFTER].lower()))


def is_hedged(before: str, after: str) -> bool:
    before, after = before[-_BEFORE:].lower(), after[:_AFTER].lower()
    if _CUE_BEFORE.search(before) and _HEDGED_BEFORE.search(before):
        return True
    return bool(_HEDGED_AFTER.match(after) or (len(after) > 6 and _RIVAL.search(after)))


def correction_start(tail: str) -> int | None:
    """Where the text after an answer starts over, if it takes that answer back."""
    tail = lowered(tail)
    if not _CUE_AFTER.search(tail):
        return None
    cues = [_RETRACTED_AT_ONCE.search(tail, 0, _AFTER), _RETRACTED.search(tail), _REPLACED.search(tail)]
    return max((cue.end() for cue in cues if cue), default=None)


def breaks_off(sentence: str) -> bool:
    """Whether a last sentence stops in the middle, or only announces more work."""
    # Not in lower case, because "it is A" is finished and "it is a" is not.
    ending = sentence[-60:].rstrip("*") if "**" in sentence[:-2] else sentence[-60:]
    return bool(_BREAKS_OFF.search(ending) or _PLANS_MORE.match(sentence[:60].lower()))
