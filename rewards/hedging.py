"""Whether a reply offers several answers."""

from rewardlab.parsers.extraction.answer import find_answer
from rewardlab.parsers.extraction.found import HEDGE


def hedges(text: str) -> bool:
    found = find_answer(text)
    return found is HEDGE or (" or " in (found.answer or "") and "=" not in (found.answer or ""))
