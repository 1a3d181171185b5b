"""Split a completion into the policy's turns. Authorship comes from message roles, never from what the text claims."""

from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from rewardlab.parsers.tags import Tags, find_blocks, split_reasoning
from rewardlab.parsers.tool_calls import ToolCall, ToolResult, as_text, call_from_fields, call_from_tag, reads_as_error

Message = Mapping[str, Any]

POLICY_ROLES = frozenset({"assistant", "model", "ai", "gpt"})
TOOL_ROLES = frozenset({"tool", "function", "ipython", "observation"})


@dataclass(frozen=True)
class Turn:
    """One message of the policy, and what came back before its next one."""

    index: int
    text: str  # what a reader sees: no reasoning and no calls
    raw: str = ""  # the message's text as written, tags included
    reasoning: str = ""
    calls: tuple[ToolCall, ...] = ()
    results: tuple[ToolResult, ...] = ()
    reply: str = ""  # what the user said next
    tokens: int | None = None  # the trainer's count, from the message's `tokens` key
    separate_reasoning: str = ""  # the part of `reasoning` that came in a field or block of its own
    written: str = ""  # all that the policy generated: `raw`, with the reasoning and calls that came apart from it


def split_turns(completion: str | Sequence[Message], tags: Tags, *, reasoning_open: bool = False) -> tuple[Turn, ...]:
    """Return one turn for each message of the policy. What comes before its first message belongs to no turn."""
    if isinstance(completion, str):
        if not tags.trust_results:
            return (_policy_turn(0, completion, tags, reasoning_open),)
        completion = list(_trusted_messages(completion, tags))
    exchanges: list[tuple[Message, list[Message]]] = []
    for message in completion:
        if role_of(message) in POLICY_ROLES:
            exchanges.append((message, []))
        elif exchanges:
            exchanges[-1][1].append(message)
    return tuple(
        _with_responses(_message_turn(index, message, tags, reasoning_open and index == 0), responses, tags)
        for index, (message, responses) in enumerate(exchanges)
    )


def role_of(message: Message) -> str:
    return str(message.get("role", "")).lower()


def content_text(content: object) -> str:
    """The text of a message's `content`, which may be null, a string or a list of parts."""
    if content is None:
        return ""
    if not isinstance(content, list | tuple):
        return as_text(content)
    return "".join(_part_text(part) for part in content)


def _part_text(part: object) -> str:
    if isinstance(part, Mapping) and "type" in part:
        return as_text(part.get("text") or "") if part["type"] in ("text", "input_text", "output_text") else ""
    return as_text(part["text"] if isinstance(part, Mapping) and "text" in part else part)


def _parts(message: Message, *types: str) -> list[Message]:
    content = message.get("content")
    if not isinstance(content, list | tuple):
        return []
    return [part for part in content if isinstance(part, Mapping) and part.get("type") in types]


def _trusted_messages(text: str, tags: Tags) -> Iterator[Message]:
    position = 0
    for block in find_blocks(text, tags.results):
        written = text[position : block.start]
        if written.strip() or position == 0:
            yield {"role": "assistant", "content": written}
        yield {"role": "tool", "content": block.content}
        position = block.end
    if text[position:].strip() or position == 0:
        yield {"role": "assistant", "content": text[position:]}


def _policy_turn(index: int, raw: str, tags: Tags, reasoning_open: bool) -> Turn:
    reasoning, visible = split_reasoning(raw, opened=reasoning_open, names=tags.reasoning)
    calls, prose, position = [], [], 0
    if "</" in visible:
        for block in find_blocks(visible, tags.calls):
            calls.append(call_from_tag(block.name, block.content))
            prose.append(visible[position : block.start])
            position = block.end
    prose.append(visible[position:])
    return Turn(index, "\n".join(prose).strip(), raw, reasoning.strip(), tuple(calls), written=raw)


def _message_turn(index: int, message: Message, tags: Tags, reasoning_open: bool) -> Turn:
    apart = [message.get("reasoning_content") or message.get("reasoning") or message.get("thinking")]
    apart += [
        part.get("thinking") or part.get("reasoning") or part.get("text")
        for part in _parts(message, "thinking", "reasoning")
    ]
    reasoning = [as_text(text).strip() for text in apart if text and as_text(text).strip()]
    turn = _policy_turn(index, content_text(message.get("content")), tags, reasoning_open and not reasoning)
    listed = message.get("tool_calls") or message.get("function_call") or []
    fields = [*(listed if isinstance(listed, list | tuple) else [listed]), *_parts(message, "tool_use")]
    calls = tuple(map(call_from_fields, fields))
    tokens = message.get("tokens")
    return replace(
        turn,
        reasoning="\n".join(filter(None, [*reasoning, turn.reasoning])),
        separate_reasoning="\n".join(reasoning),
        written="\n".join(filter(None, [*reasoning, turn.raw, *(f"{call.name} {call.raw}" for call in calls)])),
        calls=calls + turn.calls,
        tokens=tokens if type(tokens) is int and tokens >= 0 else None,
    )


def _with_responses(turn: Turn, responses: Sequence[Message], tags: Tags) -> Turn:
    if not responses:
        return turn
    returned: list[tuple[str, object, bool]] = []  # text, call id, whether it is an error
    replies = []
    for message in responses:
        text, role = content_text(message.get("content")), role_of(message)
        if blocks := _parts(message, "tool_result"):
            returned += [
                (content_text(b.get("content")), b.get("tool_use_id"), bool(b.get("is_error"))) for b in blocks
            ]
            replies.append(text)
        elif role in TOOL_ROLES:
            returned.append((text, message.get("tool_call_id"), bool(message.get("is_error") or message.get("error"))))
        elif tagged := list(find_blocks(text, tags.results)):
            returned += [(block.content, None, False) for block in tagged]
        elif role == "user" and not returned and turn.calls and turn.calls[0].id is None:
            # Environments that read calls from tags answer them in the user's role.
            returned.append((text, None, False))
        else:
            replies.append(text)
    return replace(turn, results=tuple(_pair(turn.calls, returned)), reply="\n".join(filter(None, replies)))


def _pair(calls: Sequence[ToolCall], returned: Sequence[tuple[str, object, bool]]) -> Iterator[ToolResult]:
    """Give each result its call: by id where both have one, else in order. No call is answered twice."""
    waiting = dict(enumerate(calls))
    in_order = deque(waiting)
    by_id: defaultdict[str, deque[int]] = defaultdict(deque)
    for position, call in waiting.items():
        if call.id is not None:
            by_id[call.id].append(position)
    has_ids = bool(by_id)
    for text, call_id, is_error in returned:
        queue = by_id[str(call_id)] if has_ids and call_id is not None else in_order
        while queue and queue[0] not in waiting:
            queue.popleft()
        text = text.strip()
        yield ToolResult(text, waiting.pop(queue[0]) if queue else None, is_error or reads_as_error(text))
