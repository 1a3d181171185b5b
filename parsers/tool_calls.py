"""Tool calls, from a message's fields or from a tag's content. A malformed call is kept, with its fault named."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class ToolCall:
    """One call. When it can't be read, `error` says why and `arguments` is None."""

    name: str
    arguments: dict[str, Any] | None
    raw: str = ""
    id: str | None = None
    error: str = ""


@dataclass(frozen=True)
class ToolResult:
    """What a tool sent back. `call` is None when no call asked for it."""

    text: str
    call: ToolCall | None = None
    is_error: bool = False


def call_from_fields(fields: object) -> ToolCall:
    """Read an OpenAI call, an Anthropic `tool_use` block, or the flat forms of verifiers and Inspect."""
    if isinstance(fields, str):
        return _call_from_json(fields)
    if not isinstance(fields, Mapping):
        return ToolCall("", None, as_text(fields), error="the call is not an object")
    function = fields.get("function")
    body = function if isinstance(function, Mapping) else fields
    name = function if isinstance(function, str) else body.get("name")
    given = next((body[key] for key in ("arguments", "input", "parameters") if body.get(key) is not None), {})
    raw = as_text(given)
    call_id = None if fields.get("id") is None else str(fields["id"])
    if not isinstance(name, str) or not name:
        return ToolCall("", None, raw, call_id, "the call names no tool")
    arguments = _load(given.strip() or "{}") if isinstance(given, str) else given
    if not isinstance(arguments, Mapping):
        return ToolCall(name, None, raw, call_id, "the arguments are not a JSON object")
    return ToolCall(name, dict(arguments), raw, call_id)


def call_from_tag(tag: str, content: str) -> ToolCall:
    """Read `<tool_call>{"name": ...}</tool_call>`, or `<search>words</search>`, whose tag names the tool."""
    content = content.strip()
    if tag in ("tool_call", "function_call", "tool_use", "tool"):
        return _call_from_json(content)
    if not content:
        return ToolCall(tag, None, error="the call is empty")
    fields = _load(content) if content.startswith("{") else None
    if not isinstance(fields, dict):
        return ToolCall(tag, {"query": content}, content)
    return call_from_fields(fields) if {"name", "arguments"} <= fields.keys() else ToolCall(tag, fields, content)


def as_text(value: object) -> str:
    """A string as it is, and anything else as JSON."""
    if isinstance(value, str):
        return value
    try:
        return json.dumps(value, ensure_ascii=False, default=str)
    except (TypeError, ValueError, RecursionError):
        return f"<{type(value).__name__} that is not JSON>"


def _call_from_json(text: str) -> ToolCall:
    fields = _load(text)
    if not isinstance(fields, dict):
        return ToolCall("", None, text, error="the call is not a JSON object")
    return call_from_fields(fields)


def _load(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None
