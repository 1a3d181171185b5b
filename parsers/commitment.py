"""Signs that a text does not stand by an answer: hedges, denials, retractions and a reply that breaks off."""

import re

_OPENERS = r"(?:[\s$*:(\"]|\\[(\[]|\\displaystyle)*$"
_CLOSERS = r"^(?:[\s$*.,;(}\"]|\\[])])*"
_NEGATION = r"(?:\bnot|n['’]t|\bnever|\bcannot|\bneither|\bnor|\brather than|\binstead of|\bexcept)"
_MAYBE = r"(?:maybe|perhaps|possibly)"

_DENIED_BEFORE = re.compile(
    rf"(?:{_NEGATION}(?: (?:be|equal|to|have|get|think|believe|that|the|final|answer|it|it's|is|exactly|really|actually))*"
    rf"|\\neq?|≠|不是|(?:wrong|incorrect) (?:answer|value|result)(?: is| would be)?){_OPENERS}",
    re.IGNORECASE,
)
_DENIED_AFTER = re.compile(
    rf"{_CLOSERS}(?:which |but (?:that|this) )?(?:is|was|would be)(?: (?:wrong|incorrect)|(?: not|n['’]t) (?:the (?:\w+ )?answer|right|correct))",
    re.IGNORECASE,
)
_HEDGED_BEFORE = re.compile(
    rf"\b(?:{_MAYBE},?(?: [\w']+){{0,4}}|(?:answer|it) (?:might|may|could)(?: also| well)? be|(?:sure|know) (?:if|whether)(?: [\w']+){{0,4}}"
    rf"|(?:answer|it) is (?:(?:more|less|greater|fewer|larger|smaller) than|at least|at most)){_OPENERS}",
    re.IGNORECASE,
)
_HEDGED_AFTER = re.compile(
    rf"^(?:[\s$*]|\\[])])*\?|{_CLOSERS}(?:{_MAYBE}\W*$|(?:or|but) {_MAYBE} not\b|or (?:something|so|not|thereabouts)\b)",
    re.IGNORECASE,
)
_RIVAL = re.compile(
    rf"(?:^|[.,;(] *|\b(?:or|but|although|though) )(?:{_MAYBE}(?: it['’]s| it is| the answer is)?|(?:it|the answer) (?:might|may|could)"
    rf"(?: also| well| instead)? be|alternatively,?) (?=[-$(\\]*(?:\d|frac|[A-E]\b(?! [a-z])))|[.!] +or,? (?=[-$]*\d)",
    re.IGNORECASE,
)
_RETRACTED_AT_ONCE = re.compile(
    r"\b(?:that|this)(?: answer)?(?:['’]s| is| was) (?:wrong|incorrect|a mistake|not (?:right|correct))|\bthat (?:isn['’]t|can['’]t be) (?:right|correct)",
    re.IGNORECASE,
)
_RETRACTED = re.compile(
    r"(?<!if )(?<!whether )\b(?:I made an? (?:mistake|error)|I was wrong|my mistake|scratch that|ignore that|just kidding|correction:"
    r"|wait,? no\b|no,? wait\b|oops\b|(?:my|that|previous|above) answer (?:is|was) (?:wrong|incorrect))",
    re.IGNORECASE,
)
_REPLACED = re.compile(
    r"\b(?:(?:wait|actually|no|sorry|on second thoughts?)\b[,:.!]? +(?:(?:no|actually|wait),? )?(?:it['’]s|it is|it should be|that should be|make that|I meant?|(?=\$?-?\d[\d.,/]*\$?\s*$))"
    r"|it(?:['’]s| is) actually|it should (?:actually|really) be|(?:correct|corrected|right) (?:value|result|total) is) *(?=[-$(\\*]*(?:\d|frac|sqrt|[A-E]\b))",
    re.IGNORECASE,
)
_CUE_WORDS = (
    "wrong",
    "correct",
    "right",
    "mistake",
    "error",
    "that",
    "kidding",
    "wait",
    "oops",
    "actually",
    "no",
    "sorry",
    "second",
    "really",
)
_BREAKS_OFF = re.compile(
    r"(?:[-+*/=×÷,:(\[{^\\]|\.\.\.|…|<<[^>]*|\b(?:the|a|an|of|to|and|or|but|so|then|is|are|was|be|by|with|from|for|that|which|we|i|he|she|they|it"
    r"|get|gives|has|have|will|need|because|if|let|me|plus|minus|equals|now|next))$",
    re.IGNORECASE,
)
_PLANS_MORE = re.compile(
    r"^\W*(?:step \d|first\b|next\b|let(?: me|['’]s| us)\b|(?:now,? )?(?:we|i) (?:still )?(?:need|have) to\b|suppose\b)",
    re.IGNORECASE,
)
_NEAR = 160  # characters around an answer in which "that" can still mean it


def is_denied(before: str, after: str) -> bool:
    return bool(_DENIED_BEFORE.search(before[-48:]) or (len(after) > 7 and _DENIED_AFTER.match(after[:_NEAR])))


def is_hedged(before: str, after: str) -> bool:
    near = after[:_NEAR]
    return bool(
        _HEDGED_BEFORE.search(before[-48:]) or _HEDGED_AFTER.match(near) or (len(near) > 6 and _RIVAL.search(near))
    )


def correction_start(tail: str) -> int | None:
    """Where the text after an answer starts over, if it takes that answer back."""
    lowered = tail.lower()
    if not any(cue in lowered for cue in _CUE_WORDS):
        return None
    cues = [_RETRACTED_AT_ONCE.search(tail, 0, _NEAR), _RETRACTED.search(tail), _REPLACED.search(tail)]
    return max((cue.end() for cue in cues if cue), default=None)


def breaks_off(sentence: str) -> bool:
    """Whether a last sentence stops in the middle, or only announces more work."""
    return bool(_BREAKS_OFF.search(sentence[-60:]) or _PLANS_MORE.match(sentence))
