"""Find the one answer that a reply commits to. The last one stated wins, unless what follows takes it back."""

import re
from typing import Literal, get_args

from rewardlab.parsers.boxes import BOX, find_boxes
from rewardlab.parsers.commitment import breaks_off, correction_start
from rewardlab.parsers.enclosures import read_enclosed
from rewardlab.parsers.limits import MAX_ANSWER_LENGTH, MAX_DIGITS, MAX_REPLY_TAGS, MAX_REPLY_TAIL
from rewardlab.parsers.markers import read_content, read_last_marker
from rewardlab.parsers.maths.spelling import restore_escapes, trim
from rewardlab.parsers.phrases import CHOICE, CUT_OFF, HEDGE, NO_ANSWER, Found, read_unmarked, without_gloss
from rewardlab.parsers.sentences import one_line_displays, split_sentences
from rewardlab.parsers.tags import find_blocks, split_reasoning, tag_pattern

Mode = Literal["any", "boxed", "tag"]

_MODES = get_args(Mode)
_ANSWER_TAGS = ("answer", "final_answer")
_SPECIAL_TOKEN = re.compile(r"<[|｜][\w▁]{1,40}[|｜]>|</?s>|<(?:eos|pad|end_of_turn)>")
_COURTESY = re.compile(
    r"\W*(?:(?:I )?hope\b|let me know|feel free|thank|done\b|that['’]s (?:it|all)|q\.?e\.?d"
    r"|\\(?:black)?square|(?:would|do) you (?:like|want|need)|is there anything"
    r"|if you(?:['’]d| would| have any| have more| need| want)\b)",
    re.IGNORECASE,
)
_BOXED_SENTENCE = re.compile(r"\\text\{The (?:final )?answer is([^{}]*)\}(.*)")
_CANDIDATE = re.compile(r"(?:[-*] )?(?:-?[\d.]+|\(?[A-E]\)?|\(?[A-E]\) (?!.*(?:\bis\b|[Cc]orrect|[✓✅])).*)")
_FINISHED = (".", "!", "。", "$", "\\)", "\\]", "}", "**", "`")
_RETRACTED = Found(None, "the answer is taken back")


def extract_answer(text: str, *, reasoning_open: bool = False, mode: Mode = "any") -> str | None:
    """Return the one answer that `text` commits to, or None.

    `reasoning_open` says that the prompt opened a reasoning block. Mode "boxed" accepts only a box, and "tag" only
    `<answer>`.
    """
    return find_answer(text, reasoning_open=reasoning_open, mode=mode).answer


def find_answer(text: str, *, reasoning_open: bool = False, mode: Mode = "any", truncated: bool = False) -> Found:
    if mode not in _MODES:
        raise ValueError(f"mode is {mode!r}; use one of {', '.join(map(repr, _MODES))}")
    if not isinstance(text, str):
        raise TypeError(f"the reply must be a string, not {type(text).__name__}")
    if "<" in text or reasoning_open:
        if text.count("<") > MAX_REPLY_TAGS:
            return Found(None, f"the reply is past the limits: it has more than {MAX_REPLY_TAGS:,} tags")
        reasoning, text = split_reasoning(text, opened=reasoning_open)
        text = _SPECIAL_TOKEN.sub("\n", text[-MAX_REPLY_TAIL:])
        if reasoning and not text.strip():
            return CUT_OFF
    text = text[-MAX_REPLY_TAIL:]
    if "\b" in text:
        text = restore_escapes(text)
    stated = find_stated(text, mode)
    if stated is None:
        return (
            _read_ending(text, truncated)
            if mode == "any"
            else Found(None, f"no answer in a {'box' if mode == 'boxed' else 'tag'}")
        )
    found, end, is_enclosed = stated
    if truncated and not is_enclosed and end >= len(text) and not text.endswith(("\n", *_FINISHED)):
        return CUT_OFF  # the 1 of "the answer is 1" may be the start of 18
    if len(text) - end > 6 and (restart := correction_start(text[end:])) is not None:
        corrected = _read_ending(text[end + restart :], truncated) if mode == "any" else _RETRACTED
        is_value = corrected.answer is not None and (
            corrected.phrase is not None
            or not corrected.answer.replace(" ", "").isalpha()
            or len(corrected.answer) == 1
        )
        return corrected if is_value else _RETRACTED
    return without_gloss(found) if found.answer and "(" in found.answer else found


def find_stated(text: str, mode: Mode = "any") -> tuple[Found, int, bool] | None:
    """The last answer that is marked as one, where it ends, and whether it is in a box or tag."""
    enclosed = _find_enclosed(text, mode)
    if enclosed is None:
        marked = read_last_marker(text, after_box=False) if mode == "any" else None
        return None if marked is None else (*marked, False)
    found, end = enclosed
    marked = read_last_marker(text[end:], after_box=True) if mode == "any" and len(text) - end > 6 else None
    if marked is None:
        return found, end, True
    return _merge_choice(found, marked[0]), end + marked[1], False


def _find_enclosed(text: str, mode: Mode) -> tuple[Found, int] | None:
    tags, boxes, unclosed = [], [], -1
    if mode != "boxed" and "<" in text:
        tags = list(find_blocks(text, _ANSWER_TAGS))
        opening = tag_pattern(_ANSWER_TAGS).search(text, tags[-1].end if tags else 0)
        is_mention = opening and tags and text.startswith((" tag", "` tag"), opening.end())
        unclosed = opening.start() if opening and not opening[1] and not is_mention else -1
    if mode != "tag" and "box" in text:
        boxes = find_boxes(text)
        for opening in BOX.finditer(text, boxes[-1].end if boxes else 0):
            if text[opening.end() : opening.end() + 1] in ("{", ""):
                unclosed = max(unclosed, opening.start())
                break
        boxes = [box for box in boxes if box.content.strip()]  # an empty one quotes the instruction
    last_tag, last_box = (blocks[-1].end if blocks else -1 for blocks in (tags, boxes))
    if unclosed >= 0 and unclosed >= max(last_tag, last_box):
        return CUT_OFF, len(text)
    if last_tag > last_box:
        return read_enclosed(text, tags, _read_tag)
    return read_enclosed(text, boxes, _read_box) if boxes else None


def _read_box(content: str) -> Found:
    answer = trim(restore_escapes(content)) if len(content) <= MAX_DIGITS else content
    if "box" in answer and len(answer) <= MAX_ANSWER_LENGTH:
        while (inner := find_boxes(answer)) and inner[0].start == 0 and inner[0].end == len(answer):
            answer = trim(inner[0].content)
    if sentence := _BOXED_SENTENCE.fullmatch(answer):
        return read_content(sentence[1] + sentence[2])
    return Found(answer) if answer else NO_ANSWER


def _read_tag(content: str) -> Found:
    if len(content) < 20 and content.strip().isalnum():
        return Found(content.strip())
    stated = find_stated(tag_pattern(_ANSWER_TAGS).sub("\n", content))
    return read_content(content) if stated is None else stated[0]


def _merge_choice(boxed: Found, later: Found) -> Found:
    """A boxed 24 followed by "the answer is (C)" is one answer, stated in two ways."""
    if boxed.answer is None or later.answer is None:
        return later
    letters = [CHOICE.fullmatch(answer) for answer in (boxed.answer, later.answer)]
    if bool(letters[0]) == bool(letters[1]) or CHOICE.match(later.answer if letters[0] else boxed.answer):
        return later
    letter = next(match[1] or match[2] for match in letters if match)
    return Found(f"({letter}) {later.answer if letters[0] else boxed.answer}")


def _read_ending(text: str, truncated: bool) -> Found:
    """With no marker, the last sentence's result counts."""
    text = text.strip()
    if len(text) <= MAX_DIGITS and text.isdigit() and not truncated:
        return Found(text)
    sentences = split_sentences(one_line_displays(text[-MAX_ANSWER_LENGTH:]))
    if len(text) > MAX_ANSWER_LENGTH:
        sentences = sentences[1:]  # the first is only the end of one
    while len(sentences) > 1 and _COURTESY.match(sentences[-1]):
        sentences.pop()
    if not sentences:
        return NO_ANSWER
    last = sentences[-1]
    if (truncated and not text.endswith(_FINISHED)) or (len(last) > 1 and breaks_off(last)):
        return CUT_OFF
    if len(sentences) > 1 and (re.match(r"or\b", last, re.IGNORECASE) or _are_candidates(sentences[-2], last)):
        return HEDGE
    return read_unmarked(last)


def _are_candidates(*lines: str) -> bool:
    """Whether the reply ends in bare numbers, letters or options, one a line."""
    return len(set(lines)) > 1 and all(map(_CANDIDATE.fullmatch, lines))
