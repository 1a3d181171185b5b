"""The last answer that a reply announces in prose or JSON: "the answer is", `####`, `A:`, `"answer": ...`."""

import json
import re

from rewardlab.parsers.commitment import is_denied, is_hedged, lowered
from rewardlab.parsers.limits import MAX_ANSWER_LENGTH
from rewardlab.parsers.maths.comparison import is_maths
from rewardlab.parsers.maths.spelling import restore_escapes, trim
from rewardlab.parsers.phrases import CUT_OFF, DENIAL, HEDGE, Found, read_marked, starts_with_value
from rewardlab.parsers.sentences import one_line_displays, sentence_end, sentence_start, undecorated

# Each pattern is under a literal that it holds, which is much faster to look for.
_MARKERS = {
    "answer": re.compile(
        r"answers?(?:(?P<json>[\"']\s*:)"
        r"|\**(?: (?:to|for) [^.\n:]{1,60}?| here| choice| therefore| then)?,? "
        r"(?P<verb>is|are|was|(?:would|will|should|must|has to|might|may|could) be)(?![\w'’])\**:?"
        r"|\** ?[:=：]"
        r"|(?P<heading>\**[ \t]*(?=\n)))"
    ),
    "correct ": re.compile(r"\bcorrect (?:option|choice|value) (?P<verb>is)\b:?"),
    "####": re.compile(r"####(?P<hashes>)(?!#)"),
    "\na:": re.compile(r"\na:(?![^\n]{0,200}\n\s*b:)"),
    "答案": re.compile(r"答案[应應]?[是为為]?[:：]?(?P<verb>)"),
    "选": re.compile(r"(?:故|所以|因此|应)选[:：]?(?P<verb>)(?=\W{0,3}[a-j])"),
}
_JSON_RESULT = re.compile(r"[{,]\s{0,20}\"(?:final_)?result(?P<json>\"\s*:)")
_JSON_FIELD = r"\s*\"(\w{1,20})\"\s*:\s*(?:\"([^\"]*)\"|([-+.\deE]+))\s*"
_JSON_OBJECT = re.compile(rf"\{{{_JSON_FIELD}(?:,{_JSON_FIELD}){{0,9}}\}}")
_BULLETS = re.compile(r"(?:[-*•] [^\n]{1,80}(?:\n+|$)){2,10}+(?![-*•] )")
_NUMBERED_STEPS = re.compile(r"1[.)] [^\n]+\n(?:[^\n]*\n){0,20}?\s*2[.)] ")
_NOT_OWN_CLAIM = re.compile(
    r"\b(?:(?:suppose|assume)(?: that)? the $|common (?:mistake|error)|tempting to"
    r"|(?:one|you|some|many|people|students) (?:\w+ ){0,2}(?:think|say|guess|believe)(?: that)? the $)",
    re.IGNORECASE,
)
_PLAIN_ENDING = re.compile(r" ?(-?\d+(?:[.,]\d+)*)\.?\s*")
_GAP = re.compile(r"(?:\s|\*\*(?=\s)|:|```\w*(?=\s))*+")
_CONDITIONAL = re.compile(r"\b(?:if|whether|unless|suppose|otherwise|assum\w+)\b", re.IGNORECASE)
_HEADING = re.compile(r"[\W_]*(?:(?:the |my )?final )?$", re.IGNORECASE)
_NUMBERED_HEADING = re.compile(r"\d+[.):]\s+\S")
_NO_VALUE = re.compile(
    r"\W*(?:indeed |also |still |now |therefore )?(?:correct|right|reasonable|consistent|verified|"
    r"confirmed|valid|unique|the same|as follows|"
    r"given|shown|below|above|boxed|in\b|an? (?:integer|number|fraction)|expressed|rounded|unchanged)",
    re.IGNORECASE,
)
_MOST_MARKERS = 6  # tried from the end of a reply


def read_last_marker(text: str, *, after_box: bool) -> tuple[Found, int] | None:
    """Return the answer and where the text after it starts. After a box, only a plainly stated value counts."""
    lower = "\n" + lowered(text)
    markers = [
        marker for literal, pattern in _MARKERS.items() if literal in lower for marker in pattern.finditer(lower)
    ]
    if not markers and not after_box and 'result"' in lower:
        markers = list(_JSON_RESULT.finditer(lower))
    markers.sort(key=re.Match.end)
    for marker in markers[: -_MOST_MARKERS - 1 : -1]:
        if found := _read(text, max(0, marker.start() - 1), marker.end() - 1, marker.groupdict(), after_box):
            return found
    return None


def _read(text: str, start: int, end: int, kind: dict[str, str | None], after_box: bool) -> tuple[Found, int] | None:
    plain = _PLAIN_ENDING.fullmatch(text, end)
    if plain and kind.get("verb") is None and not (kind.get("json") and "{" in text):
        return Found(plain[1]), len(text)
    if kind.get("json"):
        return _read_json(text, end)
    lead = text[sentence_start(text, start) : start]
    if kind.get("heading") is not None and not _HEADING.match(lead):
        return None
    if _CONDITIONAL.search(lead) and (after_box or kind.get("verb") == "would be"):
        return None
    if len(lead) > 10 and _NOT_OWN_CLAIM.search(lead):
        return None
    gap = _GAP.match(text, end)
    opening = gap.end() if gap else end
    rest = one_line_displays(text[opening : opening + MAX_ANSWER_LENGTH + 100])
    if "\n" in text[end:opening] or kind.get("verb") is None:
        if _NUMBERED_STEPS.match(rest):
            return None
        if not after_box and (listed := _read_bullets(rest)):
            return listed[0], opening + listed[1]
    length = sentence_end(rest, 3 if re.match(r"[A-J]\. \S", rest) else 0)
    phrase, following = rest[:length], rest[length:]
    if not phrase:
        return None if after_box or kind.get("hashes") is not None else (CUT_OFF, len(text))
    if _NO_VALUE.match(phrase) or not _is_an_answer(phrase, following, rest, kind, after_box):
        return None
    announced = lead + text[start:end] + " "
    if is_denied(announced, "") or is_denied(lead + "answer", ""):
        return DENIAL, opening + length
    if is_hedged(announced, "") or re.search(r"(?:^\W*|\d\W* )or,? (?:the )?$", lead, re.IGNORECASE):
        return HEDGE, opening + length
    found = read_marked(phrase)
    if found.answer is not None and (is_hedged("", "." + following) or _lists_more(found.answer, following)):
        found = HEDGE
    return found, opening + length


def _lists_more(answer: str, following: str) -> bool:
    """Whether nothing but other numbers follows."""
    others = set(following.split()) - {answer}
    return bool(others) and all(map(str.isdigit, others))


def _read_bullets(text: str) -> tuple[Found, int] | None:
    """Values under a marker, one a bullet, are one list. Lines of working are not."""
    bullets = _BULLETS.match(text)
    if not bullets:
        return None
    items = [trim(undecorated(line[2:])) for line in bullets[0].split("\n") if line]
    if any(re.search(r"(?<![_{])\d.*=", item) or not item for item in items) or not is_maths(", ".join(items)):
        return None
    return Found(", ".join(dict.fromkeys(items))), bullets.end()


def _is_an_answer(phrase: str, following: str, rest: str, kind: dict[str, str | None], after_box: bool) -> bool:
    """Tell an answer from a heading, and from a label before the working, as in "Answer: First, we add..."."""
    if kind.get("hashes") is not None and following.strip():
        return not _NUMBERED_HEADING.match(rest) and len(phrase.split()) <= 3 and starts_with_value(phrase)
    if after_box:
        is_remark = re.match(r"\S+ (?:more|less|fewer) than ", phrase)
        return not is_remark and (starts_with_value(phrase) or phrase.startswith("not "))
    if kind.get("verb") is None and any(map(str.isdigit, following)):
        return len(phrase.split()) <= 3 or (starts_with_value(phrase) and "=" not in phrase)
    return True


def _read_json(text: str, start: int) -> tuple[Found, int] | None:
    rest = text[start : start + MAX_ANSWER_LENGTH + 100].lstrip()
    if quoted := re.match(r"\"((?:[^\"\\]|\\.)*+)\"|'([^']*)'", rest):
        try:
            value = json.loads(quoted[0], strict=False)
        except ValueError:
            value = quoted[0][1:-1]  # LaTeX whose backslashes were not escaped
        return read_content(restore_escapes(value)), start + quoted.end()
    if nested := _JSON_OBJECT.match(rest):
        fields = {name: words or number for name, words, number in re.findall(_JSON_FIELD, nested[0])}
        if "value" in fields:
            answer = f"{fields['value']} {fields.get('unit') or fields.get('units', '')}"
        else:
            answer = ", ".join(f"{name} = {value}" for name, value in fields.items())
        return read_content(restore_escapes(answer)), start + nested.end()
    bare = re.match(r"\[((?:[^][]|\[[^][]*\])*+)\]|([^\s,}\"'[{]+)(?=\s*[,}])", rest)
    if not bare:
        return None if rest.startswith("{") else (CUT_OFF, len(text))
    if bare[2] in ("null", "None"):
        return Found(None, "no answer"), start + bare.end()
    return Found(trim((bare[2] or bare[1]).replace('"', "")) or None, "no answer"), start + bare.end()


def read_content(content: str) -> Found:
    """The answer in a tag or a JSON string: as it stands, or the value in it if it is one sentence of prose."""
    content = trim(content)
    if not content:
        return Found(None, "the answer is empty")
    is_prose = (
        re.search(r"(?:^|\s)[A-Za-z]{2,} [a-z]{2,}\b|\*\*\W|`|^[A-Za-z]{3,} ", content[:MAX_ANSWER_LENGTH])
        and "\\text" not in content
    )
    return read_marked(content) if is_prose and sentence_end(content, 0) >= len(content) else Found(content)
